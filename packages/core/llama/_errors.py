"""The error of `Model`, and how upstream's reason gets into it."""

from collections.abc import Iterable


class ModelError(RuntimeError):
    """A model cannot be loaded or run. The text says which, why and what to do."""

    __module__ = "llama"


def native_failure(what: str, reasons: Iterable[str], fix: str) -> ModelError:
    """The error for a failed native call, with the errors that upstream logged during it."""
    lines = [f"  why: {reason}" for reason in dict.fromkeys(reasons)]
    return ModelError("\n".join([what, *lines, f"  fix: {fix}"]))


def shortfall_warning(path: str, shortfall: str) -> str:
    """What `Model` and `Server` say of a model that does not fit the GPU."""
    return (
        f"{path} needs the CPU, which is slower: {shortfall}.\n"
        "  fix: lower context, free some of that memory, or use a smaller file; "
        "or choose gpu_layers yourself"
    )
