"""What the loader knows about a backend: the `[loader]` table of its recipe."""

from __future__ import annotations

from llama_loader.dataclass import Dataclass
from llama_loader.formats.json_fields import field, inside, objects, texts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Dependency(Dataclass):
    """A library that a module needs.

    `folders` say where the vendor's wheel `requirement` holds it. One that comes with a driver or
    the system has a `fix` instead, which says how to get it. `sdk_folders` are where the vendor's
    own installer puts it, if the system does not look there.
    """

    library: str
    folders: tuple[str, ...] = ()
    requirement: str = ""
    fix: str = ""
    sdk_folders: tuple[str, ...] = ()


class BackendInfo(Dataclass):
    """Each key is described in docs/building/recipes.md."""

    family: str
    library: str
    priority: int = 0
    portable: bool = False
    deviceless: bool = False
    unopened: tuple[str, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    vendor_names: tuple[str, ...] = ()
    pci_vendors: tuple[str, ...] = ()
    visibility_variables: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    driver_files: tuple[str, ...] = ()
    passing_errors: tuple[str, ...] = ()
    device_fix: str = ""
    listed_by: str = ""
    min_api_version: str = ""
    min_driver: str = ""
    open_together: bool = False
    software_devices: tuple[str, ...] = ()
    whole_models: bool = False

    def is_software(self, device: str, cpu: str) -> bool:
        """Whether a device computes on the CPU, given the descriptions of both."""
        parts = (part.replace("{cpu}", cpu).lower() for part in self.software_devices)
        return any(part in device.lower() for part in parts)


def read_library(name: str, data: dict[str, Any]) -> str:
    return inside(field(data, "library", str, f"ggml-{name}"))


def read_backend_info(name: str, data: dict[str, Any]) -> BackendInfo:
    """Parse a `[loader]` table, ignoring unknown keys. Raises FieldError."""
    return BackendInfo(
        family=field(data, "family", str, name),
        library=read_library(name, data),
        priority=field(data, "priority", int, 0),
        portable=field(data, "portable", bool, False),
        deviceless=field(data, "deviceless", bool, False),
        unopened=texts(data, "unopened"),
        dependencies=tuple(
            Dependency(
                library=inside(field(item, "library", str)),
                folders=tuple(map(inside, texts(item, "folders"))),
                requirement=field(item, "requirement", str, ""),
                fix=field(item, "fix", str, ""),
                sdk_folders=texts(item, "sdk_folders"),
            )
            for item in objects(data, "dependencies")
        ),
        vendor_names=texts(data, "vendor_names"),
        pci_vendors=texts(data, "pci_vendors"),
        visibility_variables=texts(data, "visibility_variables"),
        variables=texts(data, "variables"),
        driver_files=texts(data, "driver_files"),
        passing_errors=texts(data, "passing_errors"),
        device_fix=field(data, "device_fix", str, ""),
        listed_by=field(data, "listed_by", str, ""),
        min_api_version=field(data, "min_api_version", str, ""),
        min_driver=field(data, "min_driver", str, ""),
        open_together=field(data, "open_together", bool, False),
        software_devices=texts(data, "software_devices"),
        whole_models=field(data, "whole_models", bool, False),
    )
