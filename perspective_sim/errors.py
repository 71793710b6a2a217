"""Failures that the user is told about in words, never with a traceback."""


class PerspectiveError(Exception):
    exit_status = 1


class InputError(PerspectiveError):
    """An argument or a file that the user gave is wrong."""

    exit_status = 2


class BuildError(PerspectiveError):
    """Something could not be fetched or compiled."""


class RunError(PerspectiveError):
    """A guest or a simulator failed."""
