"""`Server`: starts upstream's HTTP server for this process, and talks to it."""

from __future__ import annotations

import contextlib
import json
import os
import re
import warnings
import weakref
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from llama._errors import ModelError, native_failure, shortfall_warning
from llama._model.check import arguments
from llama._server.options import serve_arguments, without_config_files
from llama._server.process import ServerProcess
from llama._server.tool_command import tool_command
from llama._server.tool_outputs import checked_outputs
from llama_loader import NativesWarning
from llama_loader.internal import explain

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI
    from typing_extensions import Self

# Settings of `llama serve`, which would change the model or the address behind the caller's back.
_IGNORED_VARIABLES = ("LLAMA_ARG_", "LLAMA_SERVER_", "AIP_")
# A connection breaks a moment before the process is seen to have ended.
_DYING_SECONDS = 5


class Server:
    """Upstream's server for one GGUF model, on a free loopback port and with a random key.

    The constructor returns when the model is ready. The server ends with `close()`, a `with` block,
    the last reference to it or to its clients, or this process. Any thread may use it.

    Args:
        path: The GGUF file; of a split model, the first one.
        context: How many tokens each request may use, prompt and answer together. The default is
            4096. It is never more than the model was trained on.
        parallel: How many requests are computed together. The default is 1; more wait their turn.
        mmproj: The model's projector file, for images and audio.
        embeddings: Serve an embedding model.
        reranking: Serve a reranker.
        gpu_layers: How many layers go on the GPU; -1 is all. The default is as many as fit, with
            a warning if some do not.
        devices: The GPUs to use, by their names in `llama doctor`. The default is all.
        threads: The default is one for each physical core that the process may use.
        args: Further arguments of `llama serve`.

    Raises ModelError, with upstream's reason, if the server does not start.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        context: int | None = None,
        parallel: int | None = None,
        mmproj: str | os.PathLike[str] | None = None,
        embeddings: bool = False,
        reranking: bool = False,
        gpu_layers: int | None = None,
        devices: Sequence[str] | None = None,
        threads: int | None = None,
        args: Sequence[str | os.PathLike[str]] | None = None,
    ) -> None:
        self._path, self._key = os.fsdecode(path), os.urandom(24).hex()
        words = serve_arguments(
            self._path,
            context=context,
            parallel=parallel,
            mmproj=mmproj,
            embeddings=embeddings,
            reranking=reranking,
            gpu_layers=gpu_layers,
            devices=devices,
            threads=threads,
            args=args,
        )
        messages: list[str] = []
        command, environment = tool_command("serve", words, messages.append, _IGNORED_VARIABLES)
        checked_outputs(command, environment)
        for message in messages:
            warnings.warn(message, NativesWarning, stacklevel=2)
        # Other users can read a command line. And ggml would attach a debugger before it aborts.
        environment |= {"LLAMA_API_KEY": self._key, "GGML_NO_BACKTRACE": "1"}
        self._process = ServerProcess(command, without_config_files(environment))
        self._stop = weakref.finalize(self, self._process.stop)
        try:
            if not self._process.wait_until_ready():
                what = f"{self._path} cannot be served: the server {self._process.ending()}."
                fix = "check the files and the arguments; if memory ran out, lower context"
                if gpu_layers:
                    fix += ", or leave gpu_layers out"
                raise native_failure(what, self._process.errors, fix)
            if self._process.shortfall:
                message = shortfall_warning(self._path, self._process.shortfall)
                warnings.warn(message, NativesWarning, stacklevel=2)
        except BaseException:
            self.close()
            raise

    @property
    def url(self) -> str:
        """The server's address, such as `http://127.0.0.1:41231`."""
        return self._process.url

    @property
    def base_url(self) -> str:
        """The address for an OpenAI client, which ends in `/v1`."""
        return f"{self.url}/v1"

    @property
    def api_key(self) -> str:
        """The key that a request must bring, as `Authorization: Bearer KEY`."""
        return self._key

    @property
    def pid(self) -> int:
        """The id of the server's process."""
        return self._process.pid

    @property
    def context(self) -> int:
        """How many tokens each request may use."""
        return int(self.request("/props")["default_generation_settings"]["n_ctx"])

    def client(self, **options: Any) -> OpenAI:
        """A new `openai.OpenAI` for this server, with no timeout. `options` go to it."""
        openai = _import_openai()
        options = self._client_options(openai.DefaultHttpxClient) | options
        client: OpenAI = openai.OpenAI(api_key=self._key_if_running, **options)
        client.api_key = self._key
        return client

    def async_client(self, **options: Any) -> AsyncOpenAI:
        """A new `openai.AsyncOpenAI` for this server, with no timeout. `options` go to it."""

        async def key() -> str:
            return self._key_if_running()

        openai = _import_openai()
        options = self._client_options(openai.DefaultAsyncHttpxClient) | options
        client: AsyncOpenAI = openai.AsyncOpenAI(api_key=key, **options)
        client.api_key = self._key
        return client

    def request(self, path: str, body: object = None) -> Any:
        """POST `body` as JSON to a route such as "/tokenize", or GET it, and return the JSON.

        An answer in plain text comes as `str`, and any other as `bytes`. Raises ValueError if the
        server refuses the request, and ModelError if it fails or has died.
        """
        import http.client  # slow to import, and not needed to start

        if not re.fullmatch(r"/[!-~]*", arguments.text("path", path)):
            raise ValueError(f"path must be a route such as '/tokenize', not {path!r}")
        data = None if body is None else json.dumps(body, allow_nan=False).encode()
        key = self._key_if_running()
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=None)
        try:
            connection.request("GET" if data is None else "POST", path, data, headers)
            response = connection.getresponse()
            content = response.read()
        except (ConnectionError, http.client.HTTPException) as error:
            self._check_running(_DYING_SECONDS)
            raise ModelError(f"The server of {self._path} broke off {path}: {error}") from error
        finally:
            connection.close()
        answer = _decoded(content, response.headers.get_content_type())
        if response.status < 400:
            return answer
        headline = f"The server of {self._path} answered {path} with status {response.status}."
        message = explain(
            headline, why=answer["error"]["message"] if isinstance(answer, dict) else answer
        )
        raise ValueError(message) if response.status < 500 else ModelError(message)

    def rerank(self, query: str, documents: Iterable[str]) -> list[float]:
        """One score for each document, in their order. A higher one fits the query better."""
        listed = arguments.texts("documents", documents)
        body = {"query": arguments.text("query", query), "documents": listed}
        results = self.request("/rerank", body)["results"] if listed else []
        scores = {result["index"]: result["relevance_score"] for result in results}
        return [scores[index] for index in range(len(listed))]

    def close(self) -> None:
        """Stop the server, and any requests under way. It may be called any number of times."""
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "closed" if self._process.stopped else self._process.ending() or f"at {self.url}"
        return f"<llama.Server {self._path!r} {state}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Server cannot be copied or pickled: pass its base_url and api_key")

    def _client_options(self, http_client: Any) -> dict[str, Any]:
        """No proxy sees the requests, and no idle connection ties a client to an event loop."""
        direct = http_client(trust_env=False, headers={"Connection": "close"})
        return {"base_url": self.base_url, "timeout": None, "http_client": direct}

    def _key_if_running(self) -> str:
        """Clients call this before each attempt, so they too say why a server has gone."""
        self._check_running(0)
        return self._key

    def _check_running(self, wait: float) -> None:
        ending = "" if self._process.stopped else self._process.ending(wait)
        if self._process.stopped:
            raise ValueError(f"the server of {self._path} is closed")
        if ending:
            fix = "start a new Server; if memory ran out, with a lower context or parallel"
            raise native_failure(f"The server of {self._path} {ending}.", self._process.errors, fix)


def _decoded(content: bytes, content_type: str) -> Any:
    if content_type == "application/json":
        return json.loads(content)
    if content_type.startswith("text/"):
        with contextlib.suppress(UnicodeDecodeError):
            return content.decode()
    return content


def _import_openai() -> ModuleType:
    try:
        import openai
    except ModuleNotFoundError as error:
        if error.name != "openai":
            raise
        headline = "A Server's clients need the package openai, which the extra `openai` brings."
        raise ModuleNotFoundError(
            explain(headline, fix="pip install openai"), name="openai"
        ) from None
    return openai
