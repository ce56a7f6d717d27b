"""The failures that `llama-build` reports as a message rather than a traceback."""


class BuildError(Exception):
    """A failure whose text says what went wrong and what to do. Exit status 1."""


class UsageError(BuildError):
    """The command line asks for something that does not exist. Exit status 2."""
