import os
from types import SimpleNamespace

import pytest

from llama import Device, ModelError
from llama._model.check.devices import choose_gpus


def device(name, kind, id=None):
    return Device(name=name, description=f"a {kind}", backend="x", kind=kind, memory=0, id=id)


CPU, BUILT_IN = device("CPU", "cpu"), device("Vulkan0", "igpu")
CARDS = [device("CUDA0", "gpu", "01:00"), device("CUDA1", "gpu", "02:00")]
ALL = [BUILT_IN, *CARDS, device("Vulkan1", "gpu", "01:00"), device("BLAS", "accel"), CPU]


def chosen(devices, names=None, *, wanted=True, forked=False):
    natives = SimpleNamespace(devices=devices, pid=os.getpid() + forked)
    return [gpu.name for gpu in choose_gpus(natives, names, wanted=wanted)]


def test_the_default_is_each_discrete_gpu_once_else_the_integrated():
    assert chosen(ALL) == ["CUDA0", "CUDA1"]
    assert chosen([BUILT_IN, CPU]) == ["Vulkan0"]
    assert chosen([CPU]) == []


def test_names_choose_and_order():
    assert chosen(ALL, ["cuda1", "Vulkan0", "CUDA1"]) == ["CUDA1", "Vulkan0"]
    assert chosen(ALL, ["CPU"]) == chosen(ALL, []) == []


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match=r"named 'CUDA7'.\n  devices: CPU \(a cpu\)"):
        chosen([CPU], ["CUDA7"])


def test_a_gpu_from_before_a_fork_is_refused_unless_unwanted():
    with pytest.raises(ModelError, match=r"(?s)CUDA0 was opened before a fork.*'spawn'"):
        chosen(ALL, forked=True)
    assert chosen(ALL, forked=True, wanted=False) == chosen(ALL, ["CPU"], forked=True) == []
