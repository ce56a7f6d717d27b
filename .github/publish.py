"""Publishes what `llama-build release assemble` staged as a GitHub release: publish.py FOLDER

It can run again after any failure. The release stays a draft until every file is there, a draft
keeps the files that are already right, and a published release is never written to.

The job that runs this may write to the repository, so it takes nothing but the standard library
and `gh`. `gh release create` would upload five files at once, stop at a rate limit, and then delete
its draft. Beside GitHub's own variables, this reads:

    RELEASE    the release's tag. For an addition it is not the tag that was built
    PREVIOUS   the release whose index the staged one extends, or nothing
"""

import hashlib
import itertools
import json
import os
import subprocess
import sys
import time
from email.parser import HeaderParser
from pathlib import Path
from typing import Any
from urllib.parse import quote

# GitHub asks for a second between two writes, which keeps below its 80 a minute.
PAUSE_SECONDS = 1
# After this many failures with no upload between them, the job ends.
TRIES = 6
REQUEST_SECONDS = 15 * 60
LISTING = "wheels.json"
_PAGE = 100

Json = dict[str, Any]


class PublishError(Exception):
    """Trying again at once would not help."""


class TemporaryError(Exception):
    """Worth another try after `seconds`. The request may or may not have had its effect."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Publisher:
    def __init__(self, staged: Path) -> None:
        self.tag, self.built_tag = os.environ["RELEASE"], os.environ["GITHUB_REF_NAME"]
        self.api = f"repos/{os.environ['GITHUB_REPOSITORY']}"
        self.notes = (staged / "notes.md").read_text(encoding="utf-8")
        # The listing goes last, so that no later release extends one that lacks files.
        paths = sorted(staged.glob("assets/*/*"), key=lambda path: (path.name == LISTING, path))
        self.digests = {path: _digest(path) for path in paths}
        self.failures = 0

    def run(self) -> None:
        """Each try begins by asking what is there, since a failed request may have worked."""
        while True:
            try:
                return self._try()
            except TemporaryError as error:
                self.failures += 1
                if self.failures == TRIES:
                    raise PublishError(f"{error}. Run this job again to go on.") from None
                print(f"{error}; going on in {error.seconds:.0f} s", flush=True)
                time.sleep(error.seconds)

    def _try(self) -> None:
        releases = self._list(f"{self.api}/releases")
        ours = [release for release in releases if release["tag_name"] == self.tag]
        published = [release for release in releases if not release["draft"]]
        published.sort(key=lambda release: release["published_at"])
        if done := next((release for release in ours if not release["draft"]), None):
            return self._require_same_files(done)
        self._require_newest_index(published)
        # With no target_commitish, which GITHUB_TOKEN may not set to a commit whose workflows are
        # not the default branch's. So an addition's new tag lands on that branch.
        new = {"tag_name": self.tag, "draft": True}
        draft = ours[0] if ours else self._write("POST", f"{self.api}/releases", new)
        self._fill(draft)
        fields = self._description(published) | {"tag_name": self.tag, "draft": False}
        self._require_unmoved_tag()
        self._write("PATCH", f"{self.api}/releases/{draft['id']}", fields)
        print(f"{self.tag} is published, with {len(self.digests)} files")
        return None

    def _fill(self, draft: Json) -> None:
        """Delete what an earlier try left unfinished or assembled otherwise; upload the rest."""
        missing = {path.name: path for path in self.digests}
        for asset in self._assets(draft):
            path = missing.get(asset["name"])
            if path and self._matches(asset, path):
                del missing[path.name]
            else:
                self._write("DELETE", f"{self.api}/releases/assets/{asset['id']}")
        address = draft["upload_url"].partition("{")[0]
        for name, path in missing.items():
            asset = self._write("POST", f"{address}?name={quote(name)}", path)
            if asset["name"] != name:
                raise PublishError(
                    f"GitHub renamed {name} to {asset['name']}, so the index would not find it. "
                    "Release a version whose file names have no such character."
                )
            if not self._matches(asset, path):
                raise TemporaryError(f"{name} arrived damaged", self._backoff(5))
            self.failures = 0
            print(f"uploaded {name}", flush=True)

    def _description(self, published: list[Json]) -> Json:
        if self.tag != self.built_tag:
            origin = f"Built from {self.built_tag}. This release's own tag marks no source.\n\n"
            name = f"Rows added to {self.built_tag}"
            return {"name": name, "body": origin + self.notes, "make_latest": "false"}
        # Left alone, the changes might be counted from an addition's tag.
        versions = [each["tag_name"] for each in published if each["tag_name"].startswith("v")]
        span = {"tag_name": self.tag} | ({"previous_tag_name": versions[-1]} if versions else {})
        changes = self._write("POST", f"{self.api}/releases/generate-notes", span)
        return {"name": self.tag, "body": f"{self.notes}\n{changes['body']}"}

    def _require_same_files(self, release: Json) -> None:
        assets = {asset["name"]: asset for asset in self._assets(release)}
        for path in self.digests:
            if not (path.name in assets and self._matches(assets[path.name], path)):
                raise PublishError(
                    f"{self.tag} is published, and its {path.name} is missing or not this one. A "
                    "published release never changes: release another version."
                )
        print(f"{self.tag} is already published, with these files")

    def _require_newest_index(self, published: list[Json]) -> None:
        newest = published[-1]["tag_name"] if published else ""
        if newest != os.environ["PREVIOUS"]:
            raise PublishError(
                f"The newest release is now {newest or 'gone'}, and this index was written before. "
                "Run the job assemble again."
            )

    def _require_unmoved_tag(self) -> None:
        """Publishing would put a deleted tag on the default branch."""
        commit = self._request("GET", f"{self.api}/commits/tags/{quote(self.built_tag)}")["sha"]
        if commit != os.environ["GITHUB_SHA"]:
            raise PublishError(
                f"{self.built_tag} has moved to {commit} since these files were built. "
                "Let the run for that commit publish it."
            )

    def _matches(self, asset: Json, path: Path) -> bool:
        return bool(asset["state"] == "uploaded" and asset["digest"] == self.digests[path])

    def _assets(self, release: Json) -> list[Json]:
        return self._list(f"{self.api}/releases/{release['id']}/assets")

    def _list(self, address: str) -> list[Json]:
        items: list[Json] = []
        for number in itertools.count(1):
            items += (page := self._request("GET", f"{address}?per_page={_PAGE}&page={number}"))
            if len(page) < _PAGE:
                break
        return items

    def _write(self, method: str, address: str, content: Json | Path | None = None) -> Any:
        time.sleep(PAUSE_SECONDS)
        return self._request(method, address, content)

    def _request(self, method: str, address: str, content: Json | Path | None = None) -> Any:
        command, given = ["gh", "api", "--include", f"--method={method}", address], ""
        if isinstance(content, Path):
            command += [f"--input={content}", "--header=Content-Type: application/octet-stream"]
        elif content:
            command, given = [*command, "--input=-"], json.dumps(content)
        try:
            result = subprocess.run(
                command, input=given, capture_output=True, encoding="utf-8", timeout=REQUEST_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise TemporaryError(f"{method} {address}: no answer", self._backoff(5)) from None
        status_line, _, rest = result.stdout.partition("\n")
        answer = HeaderParser().parsestr(rest)
        body = str(answer.get_payload())
        if result.returncode == 0:
            return json.loads(body) if body.strip() else None

        # 0 stands for a connection that failed.
        status = int(status_line.split()[1]) if status_line.startswith("HTTP/") else 0
        message = f"{method} {address}: {' '.join(result.stderr.split())}"
        if answer["retry-after"]:
            raise TemporaryError(message, float(answer["retry-after"]))
        if answer["x-ratelimit-remaining"] == "0":
            raise TemporaryError(message, max(float(answer["x-ratelimit-reset"]) - time.time(), 1))
        if status == 429 or (status == 403 and "rate limit" in body):
            raise TemporaryError(message, self._backoff(60))
        if not 400 <= status < 500 or "already_exists" in body:
            raise TemporaryError(message, self._backoff(5))
        raise PublishError(f"{message}. Mend that, then run this job again to go on.")

    def _backoff(self, first_seconds: int) -> float:
        return first_seconds * 2.0**self.failures


def _digest(path: Path) -> str:
    """As GitHub gives it for an asset."""
    return f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"


if __name__ == "__main__":
    try:
        Publisher(Path(sys.argv[1])).run()
    except PublishError as error:
        sys.exit(f"::error::{error}")
