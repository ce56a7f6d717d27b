"""The tools on fewer CPUs than the machine has. What sharing them costs is the benchmark's."""

import json
import os

from support.environments import run

ONE_CPU = ("taskset", "-c", min(os.sched_getaffinity(0)))
WORK = ("-p", "8", "-n", "8", "-r", "1", "-o", "json")


def test_the_tools_take_one_thread_for_each_cpu_that_they_may_use(cpu_environment, tiny_model):
    def threads(*options):
        result = cpu_environment.llama("bench", "-m", tiny_model, *WORK, *options, prefix=ONE_CPU)
        return {test["n_threads"] for test in json.loads(result.stdout)}

    assert (threads(), threads("-t", "3")) == ({1}, {3})


def test_threads_that_share_a_cpu_give_way_to_each_other(cpu_environment, tiny_model, tmp_path):
    placed = ("-t", "3", "--cpu-mask", hex(1 << ONE_CPU[-1]))
    trace = ("strace", "-f", "--seccomp-bpf", "-e", "trace=sched_yield", "-o", tmp_path / "trace")
    run(*trace, cpu_environment.python, "-m", "llama", "bench", "-m", tiny_model, *WORK, *placed)
    # strace leaves a call unfinished when another thread begins one.
    assert "sched_yield(" in (tmp_path / "trace").read_text()
