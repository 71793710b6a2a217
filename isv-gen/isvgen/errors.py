class IsvError(ValueError):
    """A file is not what it should be. The message names the file and the cause."""
