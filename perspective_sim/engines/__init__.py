"""The simulators that run a guest."""
