import os

import pytest

from llama._model.check.threads import default_threads, linux_threads

V2_MOUNT = "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw"
V1_MOUNT = "31 25 0:27 {} /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct"
V1 = "sys/fs/cgroup/cpu,cpuacct"


@pytest.fixture
def machine(tmp_path):
    """Makes the root of 8 cores, whose second hardware threads are CPUs 8 to 15."""

    def make(files):
        siblings = "sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
        topology = {siblings.format(cpu): f"{cpu % 8},{cpu % 8 + 8}" for cpu in range(16)}
        for name, text in (topology | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        return tmp_path

    return make


@pytest.mark.parametrize(("cpus", "threads"), [(range(16), 8), ({0, 8}, 1), ({0, 1, 2, 9}, 3)])
def test_one_thread_for_each_allowed_core(machine, cpus, threads):
    assert linux_threads(cpus, machine({})) == threads


def test_without_sys_every_cpu_counts(tmp_path):
    assert linux_threads(range(6), tmp_path) == 6


@pytest.mark.parametrize(
    ("own", "parent", "threads"),
    [
        ("max 100000", "max 100000", 8),
        ("250000 100000", "max 100000", 2),
        ("max 100000", "300000 100000", 3),
        ("10000 100000", "max 100000", 1),
        ("6400000 100000", "nonsense", 8),
        ("100000 0", "", 8),
    ],
)
def test_cgroup_v2_quota(machine, own, parent, threads):
    files = {
        "proc/self/cgroup": "0::/pod/app",
        "proc/self/mountinfo": V2_MOUNT,
        "sys/fs/cgroup/pod/app/cpu.max": own,
        "sys/fs/cgroup/pod/cpu.max": parent,
    }
    assert linux_threads(range(16), machine(files)) == threads


@pytest.mark.parametrize(("quota", "threads"), [("400000", 4), ("-1", 8)])
@pytest.mark.parametrize(("mounted", "folder"), [("/", f"{V1}/docker/1"), ("/docker/1", V1)])
def test_cgroup_v1_quota(machine, mounted, folder, quota, threads):
    files = {
        "proc/self/cgroup": "4:cpu,cpuacct:/docker/1\n3:cpuset:/other\n0::/",
        "proc/self/mountinfo": V1_MOUNT.format(mounted),
        f"{folder}/cpu.cfs_quota_us": quota,
        f"{folder}/cpu.cfs_period_us": "100000",
    }
    assert linux_threads(range(16), machine(files)) == threads


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs sched_setaffinity")
def test_the_real_affinity_is_respected():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert default_threads() == 1
    finally:
        os.sched_setaffinity(0, allowed)
