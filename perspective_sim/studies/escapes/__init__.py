"""The accesses in a kernel's binary that no check of the pass `ghost` protects."""
