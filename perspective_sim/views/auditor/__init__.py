"""Looking for potential gadgets, by forcing the kernel's branches in the qemu engine."""
