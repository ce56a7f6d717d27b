"""Which backends a patch or an overlay file counts for, decided by its paths.

A backend's recipe lists its `own_paths` in upstream's tree. A change to one of those counts only
for the backends that list it. A change to any other path is shared: it counts for every backend.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from llama_build.matrix.recipes import Backend, Recipes


@dataclass(frozen=True)
class Change:
    """`paths` are the files that it touches. With none known, it counts for every backend."""

    name: str
    sha256: str
    paths: tuple[str, ...] = field(default=(), compare=False)

    def is_shared(self, recipes: Recipes) -> bool:
        return not (self.paths and all(owners(recipes, path) for path in self.paths))

    def counts_for(self, recipes: Recipes, backend: Backend) -> bool:
        return not self.paths or any(is_input(recipes, backend, path) for path in self.paths)


def owners(recipes: Recipes, path: str) -> list[str]:
    """The backends that list `path` as their own. None do for a shared path."""
    if _is_under(path, recipes.upstream.shared_paths):
        return []
    return [name for name, each in recipes.backends.items() if _is_under(path, each.own_paths)]


def is_input(recipes: Recipes, backend: Backend, path: str) -> bool:
    """Whether a change to `path` can change the backend's binaries."""
    return backend.name in (owners(recipes, path) or [backend.name])


def _is_under(path: str, places: Collection[str]) -> bool:
    return any(f"{path}/".startswith(f"{place.rstrip('/')}/") for place in places)
