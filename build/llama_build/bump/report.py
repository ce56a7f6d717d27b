"""What a bump found, as Markdown that a terminal shows well and a pull request can hold."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from llama_build.bump.differences import Differences
from llama_build.bump.llama_cpp_python import Fit
from llama_build.bump.patches import PatchResult
from llama_build.bump.target import origin_of
from llama_build.matrix.recipes import Upstream
from llama_build.source.patches import SET_ASIDE

# GitHub takes 65,536 characters in a pull request's body.
_LIMIT = 60_000
_STATES = {
    "applies": "applies",
    "mended": "applies, with other lines than before",
    "dropped": "**dropped**: nothing is left of it, so the bump deletes it",
    "absorbed": "absorbed by upstream, so the bump deletes it",
    "set aside": f"**set aside**, as `*{SET_ASIDE}`: it is for speed alone, and conflicts",
    "conflicts": "**conflicts**",
}


@dataclass(frozen=True)
class Report:
    """`release` names the new pin's tag or sdist. What could not be compared is None."""

    old: Upstream
    new: Upstream
    release: str
    patches: list[PatchResult]
    set_aside_before: list[str]
    capi: Differences
    llama_cpp_python: Fit | None = None
    c_api: Differences | None = None
    variants: Differences | None = None
    misfits: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        """The sections that call for work come first."""
        changed = self.capi.changed
        constants = [name for name, (each, _) in changed.items() if each.kind == "constant"]
        others = {name: each for name, each in changed.items() if name not in constants}
        breaking = replace(self.capi, changed=others)
        revalued = [f"`{name}`" for name in constants]
        sections = {
            "Patches": list(self._patches()),
            "Changes to `capi`, for the changelog": list(_broken(breaking, "disappears")),
            "`capi` constants with another value": [", ".join(revalued)] * bool(revalued),
            "llama-cpp-python": list(self._llama_cpp_python()),
            "Recipes to correct": [f"- {text}" for text in self.misfits],
            "CPU variants": _all_of(self.variants),
            "C API": _all_of(self.c_api),
        }
        lines = [f"# Move llama.cpp to {_title(self.new, self.release)}", ""]
        lines += [f"- From: {_describe(self.old)}", f"- To: {_describe(self.new)}"]
        for heading, items in sections.items():
            lines += ["", f"## {heading}", "", *(items or ["None."])]
        return "\n".join(lines) + "\n"

    def _patches(self) -> Iterator[str]:
        for outcome in self.patches:
            yield f"- `{outcome.patch.name}`: {_STATES[outcome.state]}"
            yield from (f"  - in `{name}`" for name in outcome.files)
        yield from (f"- `{name}`: still set aside" for name in self.set_aside_before)

    def _llama_cpp_python(self) -> Iterator[str]:
        supported, fit = self.new.llama_cpp_python, self.llama_cpp_python
        if supported and not fit:
            yield f"Not compared: the sdist of `{supported.requirement}` could not be had."
        elif supported and fit:
            verdict = "still fits" if fit.fits else "**no longer fits**"
            yield f"- `{supported.requirement}` {verdict}"
            yield from (f"  {line}" for line in _broken(fit.breaking, "is gone"))
            if fit.constants:
                yield f"- it holds old values of {', '.join(f'`{n}`' for n in fit.constants)}"


def staying(release: str) -> str:
    """The report when there is nothing to move to."""
    return f"# llama.cpp stays\n\n`{release}` is the newest release, and the pin is not older.\n"


def shortened(markdown: str) -> str:
    """The report, cut to fit a pull request."""
    if len(markdown) <= _LIMIT:
        return markdown
    kept = markdown[:_LIMIT].rpartition("\n")[0]
    return f"{kept}\n\nCut here. `llama-build bump` prints the whole report.\n"


def _title(pin: Upstream, release: str) -> str:
    origin = release or pin.sdist_requirement or pin.folder
    return f"{pin.commit[:9]} ({origin})" if origin else pin.commit[:9]


def _describe(pin: Upstream) -> str:
    kind, values = origin_of(pin)
    origin = ", ".join(f"{key} `{value}`" for key, value in values.items())
    return f"`{pin.commit}`, version {pin.version}; {kind} {origin}"


def _broken(changes: Differences, gone: str) -> Iterator[str]:
    for name, (declaration, differences) in changes.changed.items():
        yield f"- {_name(name, declaration.kind)} changes: {'; '.join(differences)}"
    for name, declaration in changes.removed.items():
        yield f"- {_name(name, declaration.kind)} {gone}"


def _all_of(changes: Differences | None) -> list[str]:
    if changes is None:
        return ["Not compared: the source of the old pin could not be had."]
    added = [
        f"- {_name(name, each.kind)} is new" + (f": `{each.text}`" if each.text else "")
        for name, each in changes.added.items()
    ]
    return [*_broken(changes, "is gone"), *added]


def _name(name: str, kind: str) -> str:
    return f"`{name}`" if name.startswith(f"{kind} ") else f"{kind} `{name}`"
