"""What a bump has made of each of our patches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from llama_build.bump.rebase import Conflict
from llama_build.source.patches import parse_patch, read_patch
from llama_build.source.trees import holds_patch

State = Literal["applies", "mended", "absorbed", "dropped", "set aside", "conflicts"]


@dataclass(frozen=True)
class PatchResult:
    """`files` are those in which it conflicts."""

    patch: Path
    state: State
    files: tuple[str, ...] = ()


def patch_results(
    before: Sequence[Path], after: Mapping[str, bytes], conflicts: Sequence[Conflict], tree: Path
) -> list[PatchResult]:
    """`after` has the rebased patches, and `tree` is the new pin without them."""
    files = {each.name: each.files for each in conflicts}
    # A patch that is added while mending may renumber those behind it.
    rebased = {name.partition("-")[2] or name: content for name, content in after.items()}

    def state(path: Path) -> State:
        patch = read_patch(path)
        if content := after.get(path.name) or rebased.get(path.name.partition("-")[2] or path.name):
            return "applies" if parse_patch(path.name, content).lines == patch.lines else "mended"
        if holds_patch(path, tree):
            return "absorbed"
        if patch.kind == "speed":
            return "set aside"
        return "conflicts" if path.name in files else "dropped"

    return [PatchResult(path, state(path), files.get(path.name, ())) for path in before]
