"""The exceptions of this package."""


class Error(Exception):
    """The base of all of cleanfold's errors. The message says what went wrong and what to do."""


class ExportError(Error):
    """A network cannot be built, or would not train in cleanfold as it does in Python."""
