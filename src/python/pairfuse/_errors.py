"""The package's exceptions and warnings."""


class Error(Exception):
    """A fit, or the reading or writing of a result, failed."""


class InputError(Error, ValueError):
    """The data or the options are at fault, and the message says how."""


class ConvergenceWarning(UserWarning):
    """A fit ended before it met its tolerance."""
