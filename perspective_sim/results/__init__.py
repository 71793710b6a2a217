"""What a run measured: its file format, the metrics that follow from it, and their tables."""
