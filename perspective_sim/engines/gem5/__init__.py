"""The reference engine, on the user's own gem5."""
