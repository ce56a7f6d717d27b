"""Every error and warning of the loader."""


class NativesError(RuntimeError):
    """The natives cannot be loaded. The text says what, where, why and what to do."""


class NativesWarning(RuntimeWarning):
    """The natives loaded, but something that was installed goes unused or unchecked."""
