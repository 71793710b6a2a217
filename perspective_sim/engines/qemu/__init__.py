"""The default engine, and plain QEMU beneath it."""
