"""Machines, schemes and workloads, read from TOML files."""
