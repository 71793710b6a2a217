"""Switching the test kernel's safeguards off, from a guest's script."""


def inject(*faults):
    return "".join(f"echo {fault} >/proc/perspective_fault\n" for fault in faults)
