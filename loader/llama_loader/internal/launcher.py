"""How to start one of upstream's tools so that it loads exactly what a plan lists."""

from __future__ import annotations

import contextlib
import errno
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from llama_loader.choose.plan import Plan
from llama_loader.dataclass import replace
from llama_loader.errors import NativesError
from llama_loader.loading import loaded_plan, probed_plan
from llama_loader.messages import explain
from llama_loader.open.libraries import open_natives
from llama_loader.settings import read_settings

# Where distributions keep the certificates that they trust.
CERTIFICATE_FILES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Alpine, Arch, Gentoo, NixOS
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora, RHEL
    "/etc/pki/tls/certs/ca-bundle.crt",  # older RHEL, Amazon Linux
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/pki/tls/cacert.pem",
    "/etc/ssl/cert.pem",
)
CERTIFICATE_FOLDERS = ("/etc/ssl/certs", "/etc/pki/tls/certs")


class Launcher:
    """Gives the path and the environment with which a program follows a plan.

    `directory` is the library set's folder, and `warnings` are those that `load()` would give.
    Raises NativesError if the plan has an error, or if no program could follow it.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._library_set, self._variant = plan.chosen()
        self.directory, self.warnings = self._library_set.directory, plan.warnings
        host = plan.inventory.host
        if not host.starts_programs:
            raise NativesError(
                f"Tools cannot run on {host.system}, which lets an application start no program."
            )
        if self._library_set.manifest is None:
            raise NativesError(
                explain(
                    "Tools run only from natives with a manifest: other builds would not follow "
                    "the loader's plan.",
                    directory=self.directory,
                    fix="run that build's own tool directly, "
                    "or use a directory from `llama export`",
                )
            )
        self._files = self._library_set.manifest.files
        # OpenSSL's licence ships exactly where OpenSSL is linked in.
        self.has_tls = "licenses/openssl.txt" in self._files

    @classmethod
    def from_settings(cls, needs_rpc: bool = False) -> Launcher:
        """For the natives that this process has loaded, or else that `load()` would choose.

        In the second case, `needs_rpc` keeps the RPC backend in whatever the settings say.
        """
        if plan := loaded_plan():
            return cls(replace(plan, warnings=()))
        settings = read_settings()
        if needs_rpc and settings.backends is not None:
            settings = replace(settings, backends=settings.backends | {"rpc"})
        plan = probed_plan(settings)
        if not settings.probe:
            # Without probes, only opening the modules tells which devices there are.
            plan, _ = open_natives(plan)
        return cls(plan)

    def tool_path(self, stem: str) -> Path:
        """The path of `llama` or `ggml-rpc-server`. Raises NativesError if it cannot run."""
        path = self._whole_file(self._plan.inventory.host.program(stem))
        if not os.access(path, os.X_OK):
            headline = f"{path} is not executable. Some zip tools drop that permission."
            raise NativesError(explain(headline, fix=f"chmod +x {shlex.quote(str(path))}"))
        return path

    def converter_path(self) -> Path:
        """The archive of upstream's converter. Raises NativesError if it is absent or damaged."""
        return self._whole_file("converter.zip")

    def tool_environment(self) -> dict[str, str]:
        """The whole environment for one of upstream's tools."""
        certificates = certificate_environment(os.environ) if self.has_tls else {}
        return {**os.environ, **self._backend_lists(), **self._library_path(), **certificates}

    def check_tools(self) -> None:
        """Start upstream's tool once. Raises NativesError, with the reason, if it does not run."""
        import subprocess

        command, environment = [str(self.tool_path("llama")), "version"], self.tool_environment()
        try:
            result = subprocess.run(
                command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
            )
            why = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            why = (why or f"it ended with status {result.returncode}") if result.returncode else ""
        except OSError as error:
            # Under an emulator such as qemu-user, the kernel cannot start any such program.
            why = "" if error.errno == errno.ENOEXEC else str(error)
            if error.errno == errno.ENOENT:
                why = "the dynamic linker that it names does not exist on this system"
        except subprocess.TimeoutExpired as error:
            why = str(error)
        if why:
            headline = "The natives load, but the tools, such as `llama serve`, cannot start."
            fix = "find changed files with `llama doctor --verify`"
            raise NativesError(explain(headline, tool=command[0], why=why, fix=fix))

    def program_environment(self) -> dict[str, str]:
        """The whole environment for the user's own program that links to the library set."""
        environment = {**os.environ, **self._backend_lists()}
        if sys.platform == "win32":
            # A Windows program has no run path.
            environment["PATH"] = f"{self.directory};{environment.get('PATH', '')}"
        return environment

    def _whole_file(self, name: str) -> Path:
        damaged = self._library_set.damaged_extras
        if damage := damaged.get(name) if name in self._files else f"it has no {name}":
            headline = f"The tool cannot run: {damage}."
            fix = self._plan.inventory.reinstall_fix("cpu")
            raise NativesError(explain(headline, directory=self.directory, fix=fix))
        return self.directory / name

    def _library_path(self) -> dict[str, str]:
        """The variable by which a tool finds its libraries where its run path cannot.

        That run path is "beside my own file". It fails for a link to a file that is stored
        elsewhere, as Bazel makes them, and on Linux without /proc, where the file is unknown.
        """
        host, libraries = self._plan.inventory.host, self._library_set.libraries
        tools = [self.directory / name for name in ("llama", "ggml-rpc-server")]
        folders = {Path(os.path.realpath(tool)).parent for tool in tools if tool.exists()}
        is_beside = all(
            os.path.realpath(folder / library.name) == os.path.realpath(library)
            for folder in folders
            for library in libraries
        )
        knows_its_file = host.system == "macos" or os.path.exists("/proc/self/exe")
        if host.system == "windows" or (is_beside and knows_its_file):
            return {}
        name = "DYLD_LIBRARY_PATH" if host.system == "macos" else "LD_LIBRARY_PATH"
        if set(str(self.directory)) & set(":;$"):
            headline = f"The tools need {name} here, which cannot hold the path {self.directory}."
            raise NativesError(explain(headline, fix="use a folder without : ; or $ in its path"))
        return {name: os.pathsep.join(filter(None, [str(self.directory), os.environ.get(name)]))}

    def _backend_lists(self) -> dict[str, str]:
        """The variables that recipes/patches/0001-load-listed-backends.patch reads."""
        loaded = self._plan.loaded
        lists: dict[str, list[object]] = {
            "GGML_BACKEND_LIST": [*(d.module.path for d in loaded), self._variant.path],
            "GGML_BACKEND_PRELOAD": [path for d in loaded for path in d.module.opened_first],
            "GGML_BACKEND_SKIP_DEVICES": [name for d in loaded for name, _ in d.skipped],
        }
        for entry in (str(entry) for entries in lists.values() for entry in entries):
            if "\n" in entry:
                raise NativesError(f"Tools cannot run from a path with a line break: {entry!r}")
        return {name: "\n".join(map(str, entries)) for name, entries in lists.items()}


def certificate_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """Points the tools' own OpenSSL, which knows no system's folders, at this one's certificates.

    Whoever sets either variable has said whom to trust, and nobody is added.
    """
    if environ.get("SSL_CERT_FILE") or environ.get("SSL_CERT_DIR"):
        return {}
    files, folders = list(CERTIFICATE_FILES), list(CERTIFICATE_FOLDERS)
    if not any(map(_has_content, files)):
        # On an unusual system, Python's OpenSSL still knows the way.
        with contextlib.suppress(ImportError):
            import ssl

            defaults = ssl.get_default_verify_paths()
            files.append(defaults.openssl_cafile)
            folders.append(defaults.openssl_capath)
    found = {
        "SSL_CERT_FILE": next(filter(_has_content, files), ""),
        "SSL_CERT_DIR": next(filter(_has_content, folders), ""),
    }
    return {name: path for name, path in found.items() if path}


def _has_content(path: str) -> bool:
    try:
        return bool(os.listdir(path) if os.path.isdir(path) else os.path.getsize(path))
    except OSError:
        return False
