"""Leak tests: planted gadgets in the simulated guest, judged by non-interference."""
