"""Experiments other than timing a workload. Each has a command, and a report of its own."""
