"""Opens the plan's libraries in this process, by absolute path, and registers their backends."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

from llama_loader.choose.modules import Decision
from llama_loader.choose.plan import Plan, make_plan
from llama_loader.dataclass import Dataclass, replace
from llama_loader.errors import NativesError
from llama_loader.find.file_checks import failure_message, opening_defect
from llama_loader.find.inventory import (
    DEVICE_KINDS,
    Device,
    Inventory,
    Module,
    ProbeResult,
    check_unchanged,
)
from llama_loader.find.vendor_libraries import OTHER_API, load_defect
from llama_loader.messages import explain, printable
from llama_loader.open import logs
from llama_loader.open.child import DeviceProperties, api_version, open_library
from llama_loader.open.natives import Natives, find_symbol
from llama_loader.open.other_ggml import check_for_other_ggml

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Backend(Dataclass):
    """An initialised backend that is not registered yet: its handle, and its devices' by name."""

    handle: c_void_p
    devices: dict[str, c_void_p]


def open_natives(plan: Plan) -> tuple[Plan, Natives | None]:
    """The plan as it turned out, and the natives unless it has an error.

    A module can still fail here, when it was not probed or its device has gone since. The plan is
    then made again. Nothing is registered before it is final, so a failure can be retried.
    """
    try:
        library_set, variant = plan.chosen()
        parts = [library_set.manifest, *(decision.module.manifest for decision in plan.loaded)]
        _check_unchanged(plan.inventory, library_set.libraries)
        check_for_other_ggml(library_set.libraries, all(part and part.isolated for part in parts))
        ggml = _Ggml(plan.inventory, library_set.libraries)
        cpu = ggml.start_cpu(variant.path) if variant.path else None

        backends: dict[Path, _Backend] = {}
        tried = set()
        while decision := next((d for d in plan.loaded if d.module.path not in tried), None):
            path = decision.module.path
            tried.add(path)
            probe_result, backends[path] = ggml.start_module(decision.module, decision.probe_result)
            plan = make_plan(plan.inventory, {**plan.probe_results, path: probe_result})
        plan.chosen()

        built_in = [] if cpu else ggml.registered_devices()
        for decision in plan.loaded:
            ggml.register(backends[decision.module.path], decision)
        if cpu:
            ggml.call("ggml_backend_register", None, cpu.handle)
            built_in = [ggml.describe(handle, "cpu") for handle in cpu.devices.values()]
        # Only now: with no backend registered, this would search the working directory.
        ggml.call("llama_backend_init", None)
    except NativesError as error:
        return replace(plan, error=str(error)), None
    names = (*(decision.module.name for decision in plan.loaded), "cpu")
    devices = (*(device for decision in plan.loaded for device in decision.devices), *built_in)
    return plan, Natives(library_set.directory, variant.name, names, devices, ggml.libraries)


def _check_unchanged(inventory: Inventory, paths: Sequence[Path]) -> None:
    for path in paths:
        if path in inventory.file_states:
            check_unchanged(path, inventory.file_states[path])


def _forget(probe_result: ProbeResult | None) -> None:
    """Delete a cached probe result that has proved wrong, so that the next load probes again."""
    if probe_result and probe_result.file:
        with contextlib.suppress(OSError):
            probe_result.file.unlink()


class _Ggml:
    def __init__(self, inventory: Inventory, paths: Sequence[Path]) -> None:
        self._inventory = inventory
        self._api_version: int | None = None
        self._opened: list[Path] = []
        self.libraries = [self._open_core(path) for path in paths]
        for setter in ("llama_log_set", "mtmd_helper_log_set"):
            if address := find_symbol(self.libraries, setter):
                logs.route(address)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        address = find_symbol(self.libraries, name)
        if address is None:
            raise NativesError(f"The library set has no function {name}: it is too old to load.")
        return ctypes.CFUNCTYPE(result, *map(type, arguments))(address)(*arguments)

    def start_cpu(self, path: Path) -> _Backend:
        self.libraries.append(self._open_core(path))
        backend = self._start(self.libraries[-1])
        if not backend.devices:
            raise NativesError(
                explain(f"{path} is not a CPU backend.", fix=self._inventory.reinstall_fix("cpu"))
            )
        return backend

    def start_module(
        self, module: Module, probed: ProbeResult | None
    ) -> tuple[ProbeResult, _Backend]:
        try:
            library = [self._open(path) for path in (*module.opened_first, module.path)][-1]
            with logs.capture_errors() as errors:
                backend = self._start(library)
        except OSError as error:
            _forget(probed)
            defect = load_defect(
                module, printable(str(error)), self._inventory.reinstall_fix(module.name)
            )
            return ProbeResult(defect), _Backend(c_void_p(), {})
        if probed is None:
            devices = [self.describe(handle, module.name) for handle in backend.devices.values()]
        else:
            # Asking for all properties would make a CUDA context on every GPU.
            present = {
                name: self._text("ggml_backend_dev_description", handle)
                for name, handle in backend.devices.items()
            }
            devices = [d for d in probed.devices if present.get(d.name) == d.description]
            names = {*present, *(device.name for device in probed.devices)}
            names -= {*(device.name for device in devices), *probed.rejected, *probed.idle}
            if changed := {n: f"{n} has changed since it was probed" for n in sorted(names)}:
                _forget(probed)
                probed = replace(probed, rejected=probed.rejected | changed)
                errors += changed.values()
        if not devices and not (module.info.deviceless and backend.handle):
            return ProbeResult(module.no_device(" / ".join(errors[:2]))), backend
        return replace(probed or ProbeResult(), devices=tuple(devices)), backend

    def register(self, backend: _Backend, decision: Decision) -> None:
        """Register the backend, or only its chosen devices if some are left out."""
        if len(decision.devices) == len(backend.devices):
            self.call("ggml_backend_register", None, backend.handle)
        else:
            for device in decision.devices:
                self.call("ggml_backend_device_register", None, backend.devices[device.name])

    def registered_devices(self) -> list[Device]:
        count = self.call("ggml_backend_dev_count", c_size_t)
        handles = [self.call("ggml_backend_dev_get", c_void_p, c_size_t(i)) for i in range(count)]
        return [self.describe(c_void_p(handle), "built-in") for handle in handles]

    def describe(self, device: c_void_p, backend: str) -> Device:
        props = DeviceProperties()
        self.call("ggml_backend_dev_get_props", None, device, ctypes.pointer(props))
        kind = DEVICE_KINDS.get(self.call("ggml_backend_dev_type", c_int, device), "accel")
        # Builds that were accepted unchecked may have no such field.
        address = (
            _decode(props.id) if kind != "cpu" and not self._inventory.settings.unchecked else ""
        )
        name, description = _decode(props.name), _decode(props.description)
        backend = "cpu" if name == "CPU" else backend
        return Device(name, description, backend, kind, props.memory_total, address or None)

    def _open(self, path: Path) -> ctypes.CDLL:
        _check_unchanged(self._inventory, [path])
        try:
            library = open_library(str(path))
        except OSError as error:
            raise OSError(failure_message([*self._opened, path], str(error))) from error
        self._opened.append(path)
        return library

    def _open_core(self, path: Path) -> ctypes.CDLL:
        try:
            return self._open(path)
        except OSError as error:
            defect = opening_defect(str(error), self._inventory.reinstall_fix("cpu"))
            headline = f"The library set cannot load: {defect.reason}."
            details = {"file": path, "searched": defect.searched, "fix": defect.fix}
            raise NativesError(explain(headline, **details)) from error

    def _start(self, library: ctypes.CDLL) -> _Backend:
        address = find_symbol([library], "ggml_backend_init")
        handle = c_void_p(ctypes.CFUNCTYPE(c_void_p)(address)() if address else None)
        # The CPU backend comes first, and speaks for the library set.
        if handle and self._api_version is None:
            self._api_version = api_version(handle)
        if handle and api_version(handle) != self._api_version:
            raise OSError(f"{library._name} {OTHER_API}")
        count = self.call("ggml_backend_reg_dev_count", c_size_t, handle) if handle else 0
        devices = [
            c_void_p(self.call("ggml_backend_reg_dev_get", c_void_p, handle, c_size_t(index)))
            for index in range(count)
        ]
        return _Backend(handle, {self._text("ggml_backend_dev_name", d): d for d in devices})

    def _text(self, function: str, device: c_void_p) -> str:
        return _decode(self.call(function, c_char_p, device))


def _decode(text: bytes | None) -> str:
    """Decode a device's name or description exactly as a probe's report does."""
    return printable((text or b"").decode(errors="replace").replace("\t", " ").replace("\n", " "))
