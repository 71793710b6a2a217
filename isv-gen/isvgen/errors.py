class IsvError(ValueError):
    """A file is not what it should be. The message names the file and the cause."""


class LostEventsError(IsvError):
    """A trace says that some of its events were dropped."""
