"""The area and energy of the view caches."""
