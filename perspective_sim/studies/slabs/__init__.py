"""What the secure slab costs in memory, and how often a slab changes owner."""
