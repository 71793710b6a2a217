"""Programs of system calls: making, reading and writing them, and sending them to the guest."""
