"""The script that child processes run. It prints reports for system/processes.py.

    child.py probe DEPTH HIDDEN LIBRARY... -- CPU_VARIANT MODULE [VENDOR_LIBRARY...]
    child.py identify LIBRARY... -- [CPU_VARIANT...]
    child.py call

`probe` runs computations.py on each device. DEPTH is `transformer` or `products`, and HIDDEN is the
JSON of `hidden_vendors`, in choose/modules.py.
`identify` asks a build without a manifest what it is. `call` runs a pickled call.
"""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_CPU, _GPU, _INTEGRATED_GPU = range(3)
_PR_SET_PDEATHSIG, _SIGKILL = 1, 9
# SEM_FAILCRITICALERRORS and SEM_NOGPFAULTERRORBOX
_NO_DIALOGS = 0x3


class DeviceProperties(ctypes.Structure):
    """`ggml_backend_dev_props`, with room for the capabilities, which differ between builds."""

    _fields_ = (
        ("name", c_char_p),
        ("description", c_char_p),
        ("memory_free", c_size_t),
        ("memory_total", c_size_t),
        ("type", c_int),
        ("id", c_char_p),
        ("capabilities", c_bool * 256),
    )


_libraries: list[ctypes.CDLL] = []


def _report(*fields: object) -> None:
    texts = [f.decode(errors="replace") if isinstance(f, bytes) else str(f) for f in fields]
    line = "\t".join(text.replace("\t", " ").replace("\n", " ") for text in texts)
    os.write(1, f"\nllama-probe\t{line}\n".encode(errors="replace"))


def _finish() -> NoReturn:
    _report("done")
    os._exit(0)


def open_library(path: str) -> ctypes.CDLL:
    """Open a library by its path. Raises OSError with the system's reason."""
    if sys.platform == "win32":
        # Given a full path, ctypes searches neither PATH nor the working directory. Without this
        # mode, Windows may show a failure in a dialog and wait for a click.
        set_mode, mode = ctypes.WinDLL("kernel32").SetThreadErrorMode, ctypes.c_uint32()
        set_mode(_NO_DIALOGS, ctypes.byref(mode))
        try:
            return ctypes.CDLL(path)
        finally:
            set_mode(mode, None)
    try:
        return ctypes.CDLL(path)
    except UnicodeDecodeError as error:
        # Before Python 3.13, ctypes cannot decode a complaint about a path that is not UTF-8.
        raise OSError(os.fsdecode(error.object)) from None


def _has(library: ctypes.CDLL, name: str) -> bool:
    try:
        return hasattr(library, name)
    except UnicodeDecodeError:
        return False


def _open(path: str) -> ctypes.CDLL:
    try:
        return open_library(path)
    except OSError as error:
        _report("unloadable", error)
        _finish()


def _call(name: str, result: Any, *arguments: object) -> Any:
    function = next(library[name] for library in _libraries if _has(library, name))
    function.restype = result
    return function(*arguments)


def _pointer(name: str, *arguments: object) -> c_void_p:
    return c_void_p(_call(name, c_void_p, *arguments))


def api_version(registry: c_void_p) -> int:
    """The first field of `ggml_backend_reg`. The meaning of all others depends on it."""
    return ctypes.cast(registry, ctypes.POINTER(c_int)).contents.value


def _devices_of(path: str, cpu: c_void_p | None = None) -> list[c_void_p]:
    library = _open(path)
    if not _has(library, "ggml_backend_init"):
        _report("unloadable", f"{path} is not a ggml backend")
        _finish()
    library.ggml_backend_init.restype = c_void_p
    registry = c_void_p(library.ggml_backend_init())
    own = _pointer("ggml_backend_dev_backend_reg", cpu) if cpu else None
    if registry and own and api_version(registry) != api_version(own):
        _report("unloadable", f"{path} has another version of ggml's backend API")
        _finish()
    count = _call("ggml_backend_reg_dev_count", c_size_t, registry) if registry else 0
    return [_pointer("ggml_backend_reg_dev_get", registry, c_size_t(i)) for i in range(count)]


def _built_in_cpu() -> c_void_p:
    return _pointer("ggml_backend_dev_by_type", _CPU)


def _examine(device: c_void_p, cpu: c_void_p, with_transformer: bool = False) -> str:
    from llama_loader.open.computations import examine

    backend = _pointer("ggml_backend_dev_init", device, None)
    return examine(_call, backend, cpu, with_transformer) if backend else "unavailable"


def _hidden_among(devices: list[c_void_p], vendors: str) -> list[c_void_p]:
    import json

    hidden = []
    texts = [_call("ggml_backend_dev_description", c_char_p, each).lower() for each in devices]
    for names, shown in json.loads(vendors):
        own = [
            device
            for device, text in zip(devices, texts, strict=True)
            if any(name.lower().encode() in text for name in names)
        ]
        hidden += own if len(own) > shown else []
    return hidden


def _on_one_thread(cpu_device: c_void_p) -> c_void_p:
    """Threads that wait for each other are slow on a busy machine, and the work is small."""
    cpu = _pointer("ggml_backend_dev_init", cpu_device, None)
    registry = _pointer("ggml_backend_dev_backend_reg", cpu_device)
    name = b"ggml_backend_set_n_threads"
    if address := _call("ggml_backend_reg_get_proc_address", c_void_p, registry, name):
        ctypes.CFUNCTYPE(None, c_void_p, c_int)(address)(cpu, 1)
    return cpu


def _probe(depth: str, vendors: str, variant: str, module: str, *vendor_libraries: str) -> None:
    cpu_device = _devices_of(variant)[0] if variant else _built_in_cpu()
    cpu = _on_one_thread(cpu_device)
    for path in vendor_libraries:
        _open(path)
    devices = _devices_of(module, cpu_device)
    hidden = _hidden_among(devices, vendors)
    for device in devices:
        props = DeviceProperties()
        _call("ggml_backend_dev_get_props", None, device, ctypes.byref(props))
        identity = props.name, props.description, props.type, props.memory_total, props.id or ""
        is_deep = depth == "transformer" and props.type in (_GPU, _INTEGRATED_GPU)
        result = "hidden" if device in hidden else _examine(device, cpu, is_deep)
        _report("device", *identity, result)


def _identify(*variants: str) -> None:
    """Report a build's backends, and compute with them, to see whether they run on this CPU."""
    to_try = []
    if device := _built_in_cpu():
        _report("built-in")
        to_try.append(device)
    for kind in (_GPU, _INTEGRATED_GPU):
        if device := _pointer("ggml_backend_dev_by_type", kind):
            _report("built-in-gpu")
            to_try.append(device)
    for path in variants:
        library = _open(path)
        has_score = _has(library, "ggml_backend_score")
        _report("score", path, library.ggml_backend_score() if has_score else 1)
        to_try += [] if has_score else _devices_of(path)
    for device in to_try:
        _examine(device, _pointer("ggml_backend_dev_init", device, None))


def _run_pickled_call() -> None:
    import pickle

    function, arguments = pickle.load(sys.stdin.buffer)
    _report("result", pickle.dumps(function(*arguments)).hex())


def _main(mode: str, *arguments: str) -> NoReturn:
    if sys.platform == "win32":
        ctypes.WinDLL("kernel32").SetErrorMode(_NO_DIALOGS)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(_SIGKILL))
    _report("started")
    sys.path.append(os.path.abspath(os.path.join(__file__, "..", "..", "..")))
    if mode == "call":
        _run_pickled_call()
        _finish()
    split = arguments.index("--")
    options = arguments[:2] if mode == "probe" else ()
    for path in arguments[len(options) : split]:
        _libraries.append(_open(path))
        # The first is ggml-base. Its answer is worth having even if the next one crashes.
        if mode == "identify" and len(_libraries) == 1:
            known = _has(_libraries[0], "ggml_commit")
            _report("commit", _call("ggml_commit", c_char_p) if known else "unknown")
    (_probe if mode == "probe" else _identify)(*options, *arguments[split + 1 :])
    _finish()


if __name__ == "__main__":
    _main(*sys.argv[1:])
