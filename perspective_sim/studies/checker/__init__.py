"""The ownership checker: guests that run it, and what it finds."""
