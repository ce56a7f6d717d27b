"""The command and the environment that start one of upstream's tools on the loader's plan."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from llama._model.check.byte_order import check_arguments
from llama._model.check.endpoints import check_endpoints, check_reachable
from llama._model.check.threads import default_threads
from llama._server.hub_token import find_token, take_token_option
from llama_loader import NativesError
from llama_loader.internal import Launcher, detect_host, explain

_WITHOUT_MODEL = (
    *("rpc-server", "quantize", "gguf-split", "tokenize"),
    *("download", "get", "version", "licenses", "credits"),
)
_REPOSITORY_FLAGS = ("-hf", "-hfr", "--hf-repo", "-hfd", "-hfrd", "--hf-repo-draft")


def tool_command(
    tool: str,
    arguments: Sequence[str],
    warn: Callable[[str], object],
    ignored_variables: tuple[str, ...] = (),
) -> tuple[list[str], dict[str, str]]:
    """The command line and the whole environment for `llama TOOL ARGUMENTS`.

    It first checks what the tool would pass over or misreport: a model's byte order, and that each
    RPC worker answers. Variables that start with one of `ignored_variables` are left out.
    """

    def inherited(environ: Mapping[str, str]) -> dict[str, str]:
        return {name: environ[name] for name in environ if not name.startswith(ignored_variables)}

    arguments, token = take_token_option(arguments)
    check_arguments(arguments)
    workers = [] if tool in _WITHOUT_MODEL else _rpc_workers(arguments, inherited(os.environ))
    launcher = Launcher.from_settings(needs_rpc=tool == "rpc-server" or bool(workers))
    for warning in launcher.warnings:
        warn(warning)
    if tool == "rpc-server":
        command = [str(launcher.tool_path("ggml-rpc-server")), *arguments]
    else:
        command = [str(launcher.tool_path("llama")), tool, *arguments]
    for worker in workers:
        check_reachable(worker)
    environment = inherited(launcher.tool_environment())
    # For recipes/patches/0014-default-threads.patch.
    environment["LLAMA_DEFAULT_THREADS"] = str(default_threads())
    downloads = _downloads_over_https(arguments, environment)
    if token is None:
        token = find_token(os.environ, downloads=downloads)
    environment.pop("HF_TOKEN", None)
    if token:
        environment["HF_TOKEN"] = token
    # Only a warning, since the model may be in the cache.
    if downloads and (why := _no_https(launcher, environment)):
        warn(why)
    return command, environment


def _rpc_workers(arguments: Sequence[str], environ: Mapping[str, str]) -> list[str]:
    """The `host:port` of each worker that `--rpc` or its variable names."""
    if {"-h", "--help", "--usage", "--version"} & set(arguments):
        return []
    lists = [value for flag, value in pairwise(arguments) if flag in ("--rpc", "-rpc")]
    lists.append(environ.get("LLAMA_ARG_RPC", ""))
    workers = list(dict.fromkeys(filter(None, ",".join(lists).split(","))))
    try:
        check_endpoints("--rpc", workers)
    except ValueError as error:
        raise NativesError(f"{error}.") from None
    return workers


def _downloads_over_https(arguments: Sequence[str], environ: Mapping[str, str]) -> bool:
    if "--offline" in arguments:
        return False
    hub = environ.get("MODEL_ENDPOINT") or environ.get("HF_ENDPOINT") or "https:"
    names_repository = environ.get("LLAMA_ARG_HF_REPO") or set(_REPOSITORY_FLAGS) & set(arguments)
    addresses = [value for flag, value in pairwise(arguments) if flag in ("-mu", "--model-url")]
    addresses += [hub] if names_repository else []
    return any(address.startswith("https:") for address in addresses)


def _no_https(launcher: Launcher, environ: Mapping[str, str]) -> str:
    """Why the tools cannot download over HTTPS here. Empty if they can."""
    if not launcher.has_tls:
        return explain(
            f"The tools for {detect_host().platform} have no TLS, so they cannot download this.",
            fix="fetch it with huggingface_hub's `hf download REPO FILE`, and pass it with -m",
        )
    has_store = detect_host().system in ("windows", "macos")
    if not (has_store or environ.get("SSL_CERT_FILE") or environ.get("SSL_CERT_DIR")):
        return explain(
            "This system has no certificates in the usual places, so no server can be trusted.",
            fix="install its ca-certificates package, or set SSL_CERT_FILE",
        )
    return ""
