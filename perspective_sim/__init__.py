"""Build Perspective's kernel and guest, run experiments on them, and report the results."""

__version__ = "0.1.0"
