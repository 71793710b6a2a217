"""What the host and the guest say to each other, whatever the engine."""
