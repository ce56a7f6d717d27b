"""A model over RPC workers on loopback, and each way in which a worker fails."""

import contextlib
import json
import socket
import threading
import urllib.request

import pytest

from support.how_to import CHAT, Reader, free_ports, listening_on

PRELUDE = """
import llama, llama._model.check.endpoints, os, signal, sys
def attempt(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except Exception as error:
        print(type(error).__name__, str(error).splitlines()[0])
def opened(*ports):
    return llama.Model("model.gguf", context=256, threads=1, rpc=[f"127.0.0.1:{p}" for p in ports])
def text(model):
    return model.generate("Once", max_tokens=8, temperature=0)
"""


@pytest.fixture
def reader(consumer, tiny_model, tmp_path):
    return Reader("several-hosts", consumer, tmp_path, tiny_model, ports=[50052, 50053, 8080])


@pytest.fixture
def workers(reader):
    """The two ports, each with its worker's process."""
    first, second, _ = reader.ports.values()
    with (
        reader.server(reader.steps[0], first) as one,
        reader.server(reader.steps[1], second) as two,
    ):
        yield {first: one, second: two}


def lines(reader, program):
    return reader.python(PRELUDE + program).stdout.splitlines()


def test_two_workers_give_the_reference_text(reader, workers, smollm2):
    (reader.folder / "model.gguf").unlink()
    (reader.folder / "model.gguf").symlink_to(smollm2)
    _, _, in_python, serve = reader.steps
    assert [listening_on(port) for port in workers] == [{"0100007F"}] * 2
    logged = "import logging; logging.basicConfig(level=logging.DEBUG)\n"
    result = reader.python(logged + in_python)
    addresses = tuple(f"127.0.0.1:{port}" for port in workers)
    assert result.stdout.splitlines() == [str(addresses), CHAT["text"]]
    assert all(f"RPC0[{each}] model buffer size" in result.stderr for each in addresses)

    port, env = reader.ports[8080], {"LLAMA_NATIVES_BACKENDS": "cpu", "LLAMA_ARG_LOG_VERBOSITY": 4}
    body = {"messages": [{"role": "user", "content": CHAT["prompt"]}], "temperature": 0}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with reader.server(serve, port, env) as server:
        url = f"http://127.0.0.1:{port}/v1/chat/completions"
        with opener.open(url, json.dumps(body).encode(), timeout=300) as response:
            assert json.load(response)["choices"][0]["message"]["content"] == CHAT["text"]
        assert all(f"RPC0[{each}] model buffer" in server.log.read_text() for each in addresses)


def test_models_share_workers_and_leave_local_models_alone(reader, workers):
    program = f"""
local = llama.Model("model.gguf", threads=1)
one, two = opened(*{list(workers)}), opened(*{list(workers)})
print(text(one) == text(two) == text(local))
one.close()
print(text(two) == text(local), llama.capi.ggml_backend_dev_count())
near, far = local.embed(["a"])[0], two.embed(["a"])[0]
print(round(sum(a * b for a, b in zip(near, far)), 3))
print(llama.Model("model.gguf", gpu_layers=1, rpc=two.devices[:1]).devices[1:])
if not os.fork():
    attempt(opened, *{list(workers)})
    sys.stdout.flush()
    os._exit(0)
"""
    output = lines(reader, program.replace("if not", "sys.stdout.flush()\nif not") + "os.wait()")
    assert output[:4] == ["True", "True 1", "1.0", "('CPU',)"]
    assert "was in use before a fork" in output[4]


def test_an_unreachable_busy_or_foreign_worker_is_named(reader, workers):
    (good, busy), (absent,) = workers, free_ports(1)
    with (
        socket.create_connection(("127.0.0.1", busy)),
        socket.create_server(("127.0.0.1", 0)) as other,
    ):
        foreign = other.getsockname()[1]
        threading.Thread(target=lambda: other.accept()[0].close()).start()
        program = f"""
attempt(opened, {good}, {absent})
attempt(opened, {foreign})
print(bool(text(opened({good}))))
llama._model.check.endpoints.SECONDS = 0.3
attempt(opened, {busy})
"""
        assert lines(reader, program) == [
            f"ModelError The RPC worker 127.0.0.1:{absent} cannot be reached: Connection refused.",
            f"ModelError The RPC worker 127.0.0.1:{foreign} does not speak this version of "
            "ggml's protocol.",
            "True",
            f"ModelError The RPC worker 127.0.0.1:{busy} did not answer in 0.3 s.",
        ]
    # It now answers a client that has left, and must outlive that.
    assert lines(reader, f"print(bool(text(opened({busy}))))") == ["True"]

    command = f"llama serve -m model.gguf --rpc 127.0.0.1:{good},127.0.0.1:{absent}"
    assert f"127.0.0.1:{absent} cannot be reached" in reader.shell(command, status=1).stderr
    assert "'host:port'" in reader.shell("llama bench -rpc nowhere", status=1).stderr
    assert "server socket" in reader.shell(reader.steps[0], status=1).stderr


def test_bad_arguments_and_a_missing_module(reader):
    program = """
for rpc in ["127.0.0.1:1", ["127.0.0.1"], ["127.0.0.1:0"], ["127.0.0.1:1"] * 2, ["127.0.0.1:1"]]:
    attempt(llama.Model, "model.gguf", rpc=rpc)
"""
    result = reader.python(PRELUDE + program, {"LLAMA_NATIVES_BACKENDS": "cpu"})
    kinds = [line.split()[0] for line in result.stdout.splitlines()]
    assert kinds == ["TypeError", "ValueError", "ValueError", "ValueError", "NativesError"]


def test_a_worker_that_dies_is_an_exception_and_the_process_goes_on(reader, workers):
    survivor, victim = workers
    program = f"""
model = opened({survivor}, {victim})
before = text(model)
stream = model.stream("Once", temperature=0)
next(stream)
os.kill({workers[victim].pid}, signal.SIGKILL)
attempt(list, stream)
attempt(model.generate, "Twice", max_tokens=1)
attempt(model.embed, ["a"])
attempt(opened, {victim})
model.close()
print(text(opened({survivor})) == before)
"""
    lost = f"ModelError The connection to the RPC worker 127.0.0.1:{victim} was lost."
    assert lines(reader, program) == [lost] * 4 + ["True"]


@contextlib.contextmanager
def cutting_proxy(port):
    """Forwards to `port`, and hangs up instead of passing on the n-th answer of the n-th client."""

    def forward(source, target, chunks):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and (chunks := chunks - 1):
                target.sendall(data)
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def serve():
        count = 0
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as front, socket.create_connection(address) as back:
                    for end in (front, back):
                        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    count += 1
                    upward = threading.Thread(target=forward, args=(front, back, -1))
                    upward.start()
                    # Every model connects twice: once to greet.
                    forward(back, front, -1 if count % 2 else count // 2)
                    upward.join()

    address = ("127.0.0.1", port)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()


def test_a_connection_may_break_at_any_step_of_loading_and_generating(reader, workers):
    with cutting_proxy(next(iter(workers))) as port:
        program = f"""
def whole_run():
    with opened({port}) as model:
        return text(model)
while (result := attempt(whole_run)) is None:
    pass
print(result == text(llama.Model("model.gguf", context=256, threads=1)))
"""
        *failures, is_same = lines(reader, program)
    assert is_same == "True"
    assert len(failures) > 15
    assert all(line.startswith("ModelError") and f":{port} " in line for line in failures), failures
