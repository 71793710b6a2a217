class IsvError(ValueError):
    """A file is not what it should be. The message names the file and the cause."""


class LostEventsError(IsvError):
    """A trace says that some of its events were dropped."""


class IncompleteAuditError(IsvError):
    """An audit says that it was interrupted, or that a part of it failed."""


class NoInlineFramesError(IsvError):
    """A kernel lacks the debug information that says where its functions were inlined."""
