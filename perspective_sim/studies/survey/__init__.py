"""How much of the kernel each workload's views leave out, and whether they have what it uses."""
