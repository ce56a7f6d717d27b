"""Chooses backends, fetches their wheels, tries them, and only then installs them."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from packaging.requirements import Requirement

from llama._install.directory import Directory, explaining_errors
from llama._install.environment import Environment
from llama._install.sources import Source, UnavailableError, fits
from llama._install.stage import Stage
from llama._install.wheels import Wheel
from llama_loader import NativesError
from llama_loader.internal import Adviser, Installed, catalog, detect_host, explain, printable

_PathLike = str | os.PathLike[str]
_FOR_OTHERS = "when installing for another machine, set LLAMA_NATIVES_PROBE=off"


def recommend() -> list[str]:
    """The backends to install on this machine, best first, with "cpu" last.

    It asks the GPUs' drivers, needs no natives and downloads nothing. The list holds the fewest
    backends that drive every GPU. `llama install --dry-run` gives the reason for each.
    """
    return list(Adviser().recommend({}).chosen)


def install(
    backends: str | Iterable[str] | None = None,
    *,
    index: _PathLike | None = None,
    directory: _PathLike | None = None,
    dry_run: bool = False,
    trusted_hosts: str | Iterable[str] = (),
) -> dict[str, Any]:
    """Do what `llama install` does, and return what its `--json` prints. Call it before `load()`.

    - `backends`: these, in place of the recommended ones.
    - `index`: an index's address or folder, or a folder of wheels. The default is
      LLAMA_NATIVES_INDEX, or else the project's own.
    - `directory`: write a natives directory there, and leave the environment alone.
    - `dry_run`: choose and list the files, but fetch and change nothing.
    - `trusted_hosts`: each HOST or HOST:PORT may use plain HTTP, or any certificate.

    It reports its steps on stderr. Raises NativesError.
    """
    installation = Installation(lambda line: print(line, file=sys.stderr))
    hosts = trusted_hosts.split() if isinstance(trusted_hosts, str) else list(trusted_hosts)
    installation.run(backends, index, directory, dry_run, hosts)
    return installation.result()


class Installation:
    """One run of `llama install`. It tells `say` what it does, line by line."""

    def __init__(self, say: Callable[[str], object]) -> None:
        self._say: Callable[[str], object] = lambda text: say(printable(text, keep="\n"))
        self._chosen: dict[str, str] = {}
        self._skipped: dict[str, str] = {}
        self._files: list[Wheel] = []
        self._summary = ""

    def result(self, error: str = "") -> dict[str, Any]:
        files = [{"name": w.filename, "sha256": w.sha256, "size": w.size} for w in self._files]
        return {
            "ok": not error,
            "backends": list(self._chosen),
            "reasons": self._chosen,
            "skipped": [{"name": name, "reason": why} for name, why in self._skipped.items()],
            "files": files,
            "summary": self._summary,
            "error": error or None,
        }

    def run(
        self, backends: object, index: object, directory: object, dry_run: bool, trusted: list[str]
    ) -> None:
        self._installed = installed = Installed(backends, index, directory)
        self._destination = Directory(installed.directory) if installed.directory else Environment()
        self._is_current, self._trusted = installed.backends(), trusted
        stage = Stage(self._destination, installed)
        with explaining_errors(f"Nothing was installed into {self._destination.path}"), stage:
            self._files, failures = self._find_what_works(None if dry_run else stage)
            if not dry_run:
                stage.commit(self._files)
        self._summary = self._dry_summary() if dry_run else self._final_summary()
        if failures:
            raise NativesError("\n".join([*failures, self._summary]))
        self._say(self._summary)

    def _find_what_works(self, stage: Stage | None) -> tuple[list[Wheel], list[str]]:
        """The wheels to install, and an error for each named backend that fails.

        A recommended backend that cannot be had or does not compute gives way to the next.
        """
        named, adviser = self._installed.named, Adviser()
        failed = {
            name: f"it failed here before ({why}); name it to try again"
            for name, why in adviser.remembered_failures().items()
            if not (named or any(map(self._is_current.get, (name, adviser.small_wheel(name)))))
        }
        while True:
            if named:
                chosen = dict.fromkeys(named, "it was named") | {"cpu": "it is always needed"}
                self._announce(chosen, failed)
            else:
                advice = adviser.recommend(failed)
                self._announce(advice.chosen, advice.skipped | failed)
            before = len(failed)
            picks = [self._pick(name, adviser, failed) for name in reversed(self._chosen)]
            wheels = self._wheels_to_fetch(picks, failed)
            if len(failed) > before:
                continue
            if stage is None:
                return wheels, []
            if new := [wheel for wheel in wheels if wheel not in stage.unpacked]:
                stage.lock()
                self._list("Fetching", new)
            for wheel in new:
                stage.add(wheel, self._source)
            errors = []
            for name, pick in zip(reversed(self._chosen), picks, strict=True):
                trial = self._installed.try_backend(pick, *stage.place_for_trials(wheels))
                if name == "cpu" and trial.failure:
                    raise NativesError(trial.failure)
                if trial.is_lasting or (not trial.failure and self._installed.settings.probe):
                    adviser.remember_failure(name, trial.failure)
                if trial.failure and named:
                    headline = f"{name} is installed, but does not compute here: {trial.failure}."
                    errors.append(explain(headline, fix=trial.fix, **{"or": _FOR_OTHERS}))
                elif trial.failure:
                    failed[name] = "; fix: ".join(filter(None, [trial.failure, trial.fix]))
            if len(failed) == before:
                return wheels, errors

    def _announce(self, chosen: dict[str, str], skipped: dict[str, str]) -> None:
        """Say what is new about the choice."""
        news = {name: why for name, why in skipped.items() if why != self._skipped.get(name)}
        for reason in dict.fromkeys(news.values()):
            self._say(f"Skipping {', '.join(n for n in news if news[n] == reason)}: {reason}")
        for name in (name for name in chosen if name not in self._chosen):
            self._say(f"Choosing {name}: {chosen[name]}")
        self._chosen, self._skipped = chosen, dict(skipped)

    def _pick(self, backend: str, adviser: Adviser, unavailable: dict[str, str]) -> str:
        """The name of the backend's wheel to have: a small one, if it is for this machine alone."""
        is_for_any = self._installed.named or not self._installed.settings.probe
        small = "" if is_for_any or backend in self._is_current else adviser.small_wheel(backend)
        return small if small and small not in unavailable else backend

    def _wheels_to_fetch(self, picks: list[str], unavailable: dict[str, str]) -> list[Wheel]:
        """For the `picks`, and for what is installed but outdated or damaged.

        A wheel that cannot be had is entered in `unavailable`, unless it is indispensable.
        """
        outdated = [name for name, is_current in self._is_current.items() if not is_current]
        wheels: list[Wheel] = []
        for name in dict.fromkeys([*picks, *outdated]):
            try:
                wheels += self._wheels_of(name)
            except UnavailableError as error:
                if name == "cpu" or name in (self._installed.named or ()):
                    fix = "name another backend or --index, or keep it apart with --dir"
                    headline = f"{name} cannot be installed: {error}."
                    raise NativesError(explain(headline, fix=fix)) from None
                unavailable[name] = str(error)
        return list(dict.fromkeys(wheels))

    def _wheels_of(self, name: str) -> list[Wheel]:
        destination, is_current = self._destination, self._is_current.get(name)
        backend = catalog().backend_in(name)
        known = catalog().backend_info(backend, detect_host().platform).dependencies
        needs = [Requirement(each.requirement) for each in known if each.requirement]
        if is_current and all(fits(need, destination.installed(need.name)) for need in needs):
            return []
        native = self._source.native(name)
        vendors = list(self._source.dependencies(native, destination.installed))
        if isinstance(destination, Environment):
            for wheel in vendors:
                destination.check_replacing(wheel)
        return vendors if is_current else [native, *vendors]

    @cached_property
    def _source(self) -> Source:
        """Opened late, so that a run with nothing to do needs no network."""
        return Source(self._installed.settings.index or catalog().index, self._trusted)

    def _list(self, verb: str, wheels: list[Wheel]) -> None:
        self._say(f"{verb} {sum(wheel.size for wheel in wheels) / 1e6:.1f} MB:")
        for wheel in wheels:
            self._say(f"  {wheel.size / 1e6:7.1f} MB  {wheel.filename}")

    def _dry_summary(self) -> str:
        if not self._files:
            return "Nothing would be fetched."
        self._list("Would fetch", self._files)
        return f"Nothing was changed. The first choice is {next(iter(self._chosen))}."

    def _final_summary(self) -> str:
        """Says what was done. Returns the last line: what will run the models."""
        installed, path = self._installed, self._destination.path
        self._say(f"Installed into {path}" if self._files else f"Nothing to install into {path}")
        for name in self._chosen:
            if catalog().is_optin(name, detect_host().platform):
                self._say(f"{name} loads only when it is named: LLAMA_NATIVES_BACKENDS={name}")
        return installed.describe()
