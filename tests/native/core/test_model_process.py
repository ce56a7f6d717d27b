"""A model among threads, signals, forks and the end of its process."""

import platform
import shutil
import sys

import pytest

from support import tiny_models as tiny
from support.model_fixtures import run_with_model

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and fork")
glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs /proc and mallinfo")

# `computing` is set once upstream has been asked to compute, and `statuses` holds its answers.
WATCH = """
        computing, statuses, process = threading.Event(), [], capi.llama_process

        def watched(*arguments):
            computing.set()
            statuses.append(process(*arguments))
            return statuses[-1]

        capi.llama_process = watched
"""


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """A model that would take many minutes to fill its context."""
    return tiny.decoder(context=2**17).write(tmp_path_factory.mktemp("endless") / "endless.gguf")


def test_a_second_thread_waits_and_a_third_may_close_the_model(endless):
    program = """
        model = Model(path, context=2**17, threads=1)
        with ThreadPoolExecutor() as pool:
            first = pool.submit(model.generate, "a", temperature=0)
            computing.wait()
            second = pool.submit(model.generate, "b", max_tokens=1)
            while model._thread._jobs.empty():
                time.sleep(0.001)
            print(second.done())
            model.close()
            closed = repr(ValueError(f"{path} is closed"))
            print(repr(first.exception()) == repr(second.exception()) == closed)
    """
    assert run_with_model(endless, WATCH + program) == "False\nTrue\n"


def test_racing_threads_all_get_the_right_answer(tiny_model):
    program = """
        model = Model(path, threads=1)

        def ask(prompt):
            method = model.stream if prompt in "ab" else model.generate
            return "".join(method(prompt, seed=1, max_tokens=8))

        expected = list(map(ask, "abcd"))
        with ThreadPoolExecutor(4) as pool:
            print(list(pool.map(ask, "abcd" * 25)) == expected * 25)
    """
    assert run_with_model(tiny_model, program) == "True\n"


def test_ctrl_c_in_a_waiting_thread_leaves_the_running_call_alone(endless):
    program = """
        model = Model(path, context=2**17, threads=1)

        def interrupt():
            while model._thread._jobs.empty():
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        with ThreadPoolExecutor() as pool:
            first = pool.submit(model.generate, "a", temperature=0)
            computing.wait()
            try:
                pool.submit(interrupt)
                model.generate("b")
            except KeyboardInterrupt:
                steps = len(statuses)
            while len(statuses) < steps + 3 and not first.done():
                time.sleep(0.001)
            print(first.done())
            model.cancel()
    """
    assert run_with_model(endless, WATCH + program) == "False\n"


def test_an_abandoned_stream_holds_nothing_up(tiny_model):
    program = """
        model = Model(path, threads=1)
        expected = model.generate("b", temperature=0, max_tokens=8)
        kept = model.stream("a", temperature=0)
        next(kept), next(model.stream("c", temperature=0))
        steps = len(statuses)
        time.sleep(0.1)
        print(len(statuses) == steps, model.generate("b", temperature=0, max_tokens=8) == expected)
        orphan = Model(path, threads=1).stream("b", temperature=0, max_tokens=8)
        gc.collect()
        print("".join(orphan) == expected)
    """
    assert run_with_model(tiny_model, WATCH + program) == "True True\nTrue\n"


@posix
@pytest.mark.parametrize("call", ["model.generate", "lambda *a, **k: list(model.stream(*a, **k))"])
def test_ctrl_c_stops_a_generation_and_the_model_goes_on(endless, call):
    program = f"""
        model = Model(path, context=2**17, threads=1)
        expected = model.generate("b", temperature=0, max_tokens=8)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            ({call})("a", temperature=0)
        except KeyboardInterrupt:
            print(model.generate("b", temperature=0, max_tokens=8) == expected)
    """
    assert run_with_model(endless, program) == "True\n"


@posix
def test_ctrl_c_aborts_within_one_batch_of_a_long_prompt(smollm2):
    program = """
        model = Model(path, threads=1, gpu_layers=0)
        interrupt = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
        threading.Thread(target=lambda: computing.wait() and interrupt.start()).start()
        try:
            model.generate([100] * 4000)
        except KeyboardInterrupt:
            print(repr(model.generate("def fibonacci(n):\\n    if n", temperature=0, max_tokens=2)))
        print(statuses[0])
    """
    assert run_with_model(smollm2, WATCH + program) == "' == '\n2\n"  # 2: aborted


@posix
def test_ctrl_c_cancels_a_load(tiny_model):
    program = """
        lines, caught = [], threading.Event()

        class Interrupter(logging.Handler):
            def emit(self, record):
                lines.append(record.getMessage())
                if "loaded meta data" in lines[-1] and not caught.is_set():
                    os.kill(os.getpid(), signal.SIGINT)
                    caught.wait()

        logging.basicConfig(level=logging.INFO, handlers=[Interrupter()])
        try:
            Model(path, threads=1)
        except KeyboardInterrupt:
            caught.set()
        Model(path, vocab_only=True)
        print(any("cancelled model load" in line for line in lines))
    """
    assert run_with_model(tiny_model, program) == "True\n"


@pytest.mark.parametrize(
    "work",
    [
        "model.generate('a', temperature=0)",
        "model.generate([300] * 100_000)",
        "list(model.stream('a', temperature=0))",
        "while True: Model(path, threads=2).generate('a', max_tokens=1)",
    ],
)
def test_exit_is_clean_while_a_daemon_thread_works(endless, work):
    program = f"""
        model, idle = Model(path, context=2**17, threads=2), Model(path, threads=1)
        unfinished = idle.stream("a", temperature=0)
        next(unfinished)
        computing.clear()

        def work():
            {work}

        threading.Thread(target=work, daemon=True).start()
        print(computing.wait())
    """
    assert run_with_model(endless, WATCH + program) == "True\n"


@posix
def test_a_forked_child_is_told_to_spawn_and_may_open_its_own(tiny_model):
    program = """
        warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, on fork with threads
        model = Model(path, threads=2, gpu_layers=0)
        expected = model.generate("a", temperature=0, max_tokens=3)
        if os.fork() == 0:
            try:
                model.generate("a")
            except ModelError as error:
                print("'spawn'" in str(error))
            model.close()
            own = Model(path, threads=2, gpu_layers=0)
            print(own.generate("a", temperature=0, max_tokens=3) == expected)
            sys.exit()
        print(os.wait()[1], model.generate("a", temperature=0, max_tokens=3) == expected)
    """
    assert run_with_model(tiny_model, program) == "True\nTrue\n0 True\n"


@glibc
@pytest.mark.parametrize("ending", ["model.close()", "del model"])
def test_a_hundred_models_leak_nothing(tiny_model, ending):
    program = f"""
        class Heap(ctypes.Structure):
            _fields_ = [("counts", ctypes.c_int * 10)]

        mallinfo = ctypes.CDLL(None).mallinfo
        mallinfo.restype = Heap
        gc.disable()

        def usage(rounds):
            for n in range(rounds):
                model = Model(path, threads=1 + n % 2, gpu_layers=0, context=256)
                if model.threads == 1:
                    next(model.stream("a", temperature=0))
                    model.embed(["a"])
                {ending}
            Model(path, vocab_only=True).close()
            gc.collect()
            time.sleep(0.1)  # a joined thread is listed a moment longer
            heap = mallinfo().counts  # 4: mapped blocks, 7: other blocks in use
            return heap[4] + heap[7], [len(os.listdir("/proc/self/" + x)) for x in ("fd", "task")]

        before, after = usage(10), usage(100)
        print(after[0] - before[0], before[1] == after[1])
        print(path in Path("/proc/self/maps").read_text())
    """
    growth, same_descriptors_and_threads, mapped = run_with_model(tiny_model, program).split()
    assert int(growth) < 100 * 1024
    assert (same_descriptors_and_threads, mapped) == ("True", "False")


def test_without_mmap_the_file_may_be_overwritten(tiny_model, tmp_path):
    program = """
        model = Model(path, threads=1, mmap=False)
        expected = model.generate("a", temperature=0, max_tokens=8)
        Path(path).write_bytes(b"")
        print(model.generate("a", temperature=0, max_tokens=8) == expected)
    """
    assert run_with_model(shutil.copy(tiny_model, tmp_path), program) == "True\n"


@pytest.mark.parametrize("size", ["100", "None"], ids=["shorter", "of the same size"])
def test_a_file_that_is_written_over_is_an_error_and_no_crash(tiny_model, tmp_path, size):
    program = f"""
        os.utime(path, (0, 0))
        model = Model(path, threads=1)
        stream = model.stream("a", temperature=0)
        next(stream)
        Path(path).write_bytes(Path(path).read_bytes()[:{size}][::-1])
        for call in (lambda: next(stream), lambda: model.generate("b"), lambda: model.embed(["c"])):
            try:
                call()
            except ModelError as error:
                print("has changed since the model was opened" in str(error))
        model.close()
    """
    assert run_with_model(shutil.copy(tiny_model, tmp_path), program) == "True\n" * 3


def test_a_file_may_be_replaced_by_a_rename(tiny_model, tmp_path):
    program = """
        model = Model(path, threads=1)
        expected = model.generate("a", temperature=0, max_tokens=8)
        Path(path + ".new").write_bytes(b"another")
        os.replace(path + ".new", path)
        print(model.generate("a", temperature=0, max_tokens=8) == expected)
    """
    assert run_with_model(shutil.copy(tiny_model, tmp_path), program) == "True\n"
