"""The manual's measured figures, as Markdown that is made from the files in results/.

A page calls one function of these modules from each of its cog blocks. See __main__.py.
"""

__all__ = [
    "area",
    "claims",
    "containers",
    "coverage",
    "engines",
    "gadgets",
    "ghost",
    "headline",
    "jumpswitch",
    "leaks",
    "loads",
    "mitigations",
    "overhead",
    "pibe",
    "slabs",
    "survey",
    "tuning",
    "ward",
]
