"""Build settings, which every kind of recipe may hold, and how they stack."""

import re
from dataclasses import dataclass, field, fields
from typing import Any

from llama_build.tables import Table


@dataclass(frozen=True)
class SdkRecipe:
    """How to find an SDK that the build machine must bring."""

    variable: str
    defaults: tuple[str, ...]
    files: tuple[str, ...]
    setup: tuple[str, ...]
    fix: str


@dataclass(frozen=True)
class BuildSettings:
    """What a recipe says about compiling. A row's are upstream's, its platform's and its
    backend's, added together."""

    build_host: str = ""
    runner: str = ""
    compiler: str = ""
    toolchains: tuple[str, ...] = ()
    linked: tuple[str, ...] = ()
    sdks: dict[str, SdkRecipe] = field(default_factory=dict)
    downloads: dict[str, dict[str, str]] = field(default_factory=dict)
    programs: dict[str, str] = field(default_factory=dict)
    cmake: dict[str, str] = field(default_factory=dict)
    foreign_options: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    licenses: dict[str, str] = field(default_factory=dict)
    system_libraries: tuple[str, ...] = ()
    when: dict[str, "BuildSettings"] = field(default_factory=dict)

    def __add__(self, upper: "BuildSettings") -> "BuildSettings":
        """Lists grow, tables merge, and a text replaces the one below it."""
        stacked: dict[str, Any] = {}
        for key, above in vars(upper).items():
            below = getattr(self, key)
            if isinstance(above, str):
                stacked[key] = above or below
            else:
                stacked[key] = below | above if isinstance(above, dict) else below + above
        return BuildSettings(**stacked)

    def is_on(self, option: str) -> bool:
        return self.cmake.get(option, "").upper() in ("ON", "TRUE", "YES", "Y", "1")

    def switched(self) -> "BuildSettings":
        """With what its `[when.OPTION]` tables add for the CMake options that are on."""
        return sum((added for option, added in self.when.items() if self.is_on(option)), self)


def read_settings(table: Table, *other_keys: str) -> BuildSettings:
    table.only([*(key.name for key in fields(BuildSettings)), *other_keys])
    return BuildSettings(
        build_host=table.text("build_host", ""),
        runner=table.text("runner", ""),
        compiler=table.text("compiler", ""),
        toolchains=table.texts("toolchains"),
        linked=table.texts("linked"),
        sdks={name: _sdk(each) for name, each in table.tables("sdks").items()},
        downloads={name: _pins(each) for name, each in table.tables("downloads").items()},
        programs=table.settings("programs"),
        cmake=table.settings("cmake"),
        foreign_options=table.texts("foreign_options"),
        environment=table.settings("environment"),
        licenses=table.settings("licenses"),
        system_libraries=table.texts("system_libraries"),
        when={option: read_settings(each) for option, each in table.tables("when").items()},
    )


def _sdk(table: Table) -> SdkRecipe:
    table.only([key.name for key in fields(SdkRecipe)])
    if not table.texts("files"):
        raise table.error('an SDK\'s "files" must name a file by which to recognise it')
    return SdkRecipe(
        table.text("variable"),
        table.texts("defaults"),
        table.texts("files"),
        table.texts("setup"),
        table.text("fix"),
    )


def _pins(table: Table) -> dict[str, str]:
    """Each archive's address, and its SHA-256 or nothing."""
    pins = {url: table.text(url).strip().lower() for url in table.data}
    if not pins:
        raise table.error('a [downloads.NAME] table needs a line: "ADDRESS" = "SHA-256"')
    for url, sha256 in pins.items():
        if not re.fullmatch(r"https?://[!-~]+|debian:[a-z]+/[a-z0-9][!-~]+", url):
            raise table.error(
                f"the download {url!r} is not an https:// or http:// address, "
                "or debian:RELEASE/PACKAGE=VERSION"
            )
        if not re.fullmatch(r"([0-9a-f]{64})?", sha256):
            raise table.error(f"the pin of {url} must be a SHA-256 of 64 digits, or empty")
    return pins
