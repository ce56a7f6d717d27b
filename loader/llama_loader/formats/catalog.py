"""Reads `catalog.json`: the upstream commit, the list of wheels and each backend's `[loader]`
table.

`llama-build matrix --write` generates it from natives.csv and the recipes.
"""

from __future__ import annotations

import json
import os
from functools import cache

from llama_loader.dataclass import Dataclass
from llama_loader.formats.backend_info import BackendInfo, read_backend_info, read_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Catalog(Dataclass):
    prefix: str
    version: str
    abi: str
    commit: str
    rows: list[dict[str, Any]]
    platforms: dict[str, dict[str, Any]]
    backends: dict[str, dict[str, Any]]
    # The release of llama-cpp-python that fits the natives, as a requirement, if one is known.
    llama_cpp_python: str = ""
    # The default of `llama install`, if the project has one.
    index: str = ""

    def row(self, platform: str, backend: str) -> dict[str, Any] | None:
        for row in self.rows:
            if row["backend"] == backend and row["platform"] == platform:
                return row
        return None

    def platforms_of(self, backend: str) -> set[str]:
        """The platforms on which `backend` has a wheel, or is part of the library set."""
        rows = (row for row in self.rows if backend in (row["backend"], *row.get("bundled", ())))
        return {row["platform"] for row in rows}

    def modules(self, platform: str) -> dict[str, BackendInfo]:
        """The modules that have a wheel for `platform`, from the highest priority down."""
        rows = (row for row in self.rows if row["platform"] == platform and row["kind"] == "module")
        modules = {row["backend"]: self.backend_info(row["backend"], platform) for row in rows}
        return dict(sorted(modules.items(), key=lambda item: -item[1].priority))

    def architectures(self, backend: str, platform: str) -> list[str]:
        """The GPU architectures that a release has code for. Empty if it does not matter."""
        return list((self.row(platform, backend) or {}).get("architectures", ()))

    def small_wheels(self, backend: str, platform: str) -> dict[str, str]:
        """The name of the backend's small wheel for each architecture that has one."""
        return dict((self.row(platform, backend) or {}).get("small", {}))

    def backend_in(self, wheel: str) -> str:
        """The backend of a wheel's name: cuda13, for cuda13-sm90 as for cuda13."""
        rows = (row for row in self.rows if wheel in row.get("small", {}).values())
        return str(next((row["backend"] for row in rows), wheel))

    def glibc(self, platform: str) -> str:
        """The oldest glibc on which the platform's wheels run, or ""."""
        return str(self.platforms.get(platform, {}).get("glibc", ""))

    def is_optin(self, backend: str, platform: str) -> bool:
        return bool((self.row(platform, backend) or {}).get("optin"))

    def backend_info(
        self, backend: str, platform: str, overrides: dict[str, Any] | None = None
    ) -> BackendInfo:
        """The backend's `[loader]` table for `platform`. A manifest may give `overrides`."""
        return read_backend_info(backend, {**self._table(backend, platform), **(overrides or {})})

    def library(self, backend: str, platform: str) -> str:
        """The stem of the backend's file name. Quicker than `backend_info`."""
        return read_library(backend, self._table(backend, platform))

    def visibility_variables(self, platform: str) -> set[str]:
        """Those of all backends. Quicker than `backend_info`."""
        own = (row.get("loader", {}) for row in self.rows if row["platform"] == platform)
        tables = (*self.backends.values(), *own)
        return {name for table in tables for name in table.get("visibility_variables", ())}

    def _table(self, backend: str, platform: str) -> dict[str, Any]:
        row = self.row(platform, backend) or {}
        return {**self.backends.get(backend, {}), **row.get("loader", {})}

    def variants(self, platform: str) -> dict[str, tuple[str, ...]]:
        """The CPU features that each variant needs, from the slowest variant to the fastest."""
        variants = self.platforms.get(platform, {}).get("variants", {})
        return {name: tuple(features) for name, features in variants.items()}


@cache
def catalog() -> Catalog:
    # Through the import system, since this package may be inside a zip file.
    loader: Any = __spec__.loader
    data = json.loads(loader.get_data(os.path.join(os.path.dirname(__file__), "catalog.json")))
    return Catalog(
        prefix=data["prefix"],
        version=data["version"],
        abi=data["abi"],
        commit=data["upstream"]["commit"],
        rows=data["rows"],
        platforms=data["platforms"],
        backends=data["backends"],
        llama_cpp_python=data.get("llama_cpp_python", ""),
        index=data["index"],
    )
