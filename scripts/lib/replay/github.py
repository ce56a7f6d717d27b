"""A stand-in for GitHub's releases API, with its documented limits and failures.

It refuses the 81st write of a minute and the 501st of an hour, a second asset of one name, any
change to a published release, and a target whose workflows are not the default branch's. It renames
assets and splits lists into pages. `plan_faults` makes chosen requests fail.
"""

import hashlib
import json
import math
import re
import shutil
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

from lib.replay.hosted import REPOSITORY, assets, state

Json = dict[str, Any]
Fault = Literal[
    "bad gateway",  # 502. An upload leaves an empty asset in the state "starter"
    "busy",  # others have used up this minute's writes
    "busy, no header",  # the same, and the answer does not say for how long
    "quota",  # others have used up this hour's requests
    "damaged",  # an upload arrives cut short
    "lost answer",  # the request has its effect, and the connection drops
    "revoked",  # 401
]
# Seconds, and the writes that GitHub allows within them.
WRITE_LIMITS = {60: 80, 3600: 500}
_SECONDARY = {"message": "You have exceeded a secondary rate limit."}


@dataclass
class Answer:
    """The status 0 stands for a dropped connection."""

    status: int
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)


def plan_faults(faults: Mapping[int, Fault]) -> None:
    """Each key counts the writes from now on, the first being 1."""
    _save("faults.json", {len(writes()) + number: fault for number, fault in faults.items()})


def writes() -> list[Json]:
    """Every write that was asked for, with its `time`, `request` and `status`."""
    return list(_load("writes.json", []))


def now() -> float:
    return time.time() + float(_load("skipped.json", 0))


def skip(seconds: float) -> None:
    """Move this GitHub's clock on, in place of waiting."""
    _save("skipped.json", _load("skipped.json", 0) + seconds)


def releases() -> list[Json]:
    return [json.loads(path.read_text()) for path in sorted(state("releases").glob("*.json"))]


def published(tag: str) -> Json | None:
    return next((r for r in releases() if r["tag_name"] == tag and not r["draft"]), None)


def request(method: str, address: str, content: bytes = b"") -> Answer:
    url = urlsplit(address)
    path = url.path.removeprefix("/").removeprefix(f"repos/{REPOSITORY}/").split("/")
    query = dict(parse_qsl(url.query))
    if now() < _load("limited-until.json", 0):
        return Answer(403, {"message": "Banned, for going on during a rate limit."})
    if method == "GET":
        return _read(path, query)
    earlier = writes()
    fault = _load("faults.json", {}).get(str(len(earlier) + 1))
    answer = _refusal(earlier, fault) or _write(method, path, query, content, fault)
    asked = " ".join([method, query.get("name") or "/".join(path)])
    _save("writes.json", [*earlier, {"time": now(), "request": asked, "status": answer.status}])
    return Answer(0) if fault == "lost answer" else answer


def _refusal(earlier: list[Json], fault: Fault | None) -> Answer | None:
    wait = {"busy": 5.0, "busy, no header": 60.0, "quota": 1800.0}.get(fault or "", 0.0)
    for seconds, most in WRITE_LIMITS.items():
        if len(earlier) >= most:
            wait = max(wait, earlier[-most]["time"] + seconds - now())
    if wait <= 0:
        return Answer(401, {"message": "Bad credentials"}) if fault == "revoked" else None
    _save("limited-until.json", until := now() + wait)
    if fault == "quota":
        headers = {"X-Ratelimit-Remaining": "0", "X-Ratelimit-Reset": str(math.ceil(until))}
        return Answer(403, {"message": "API rate limit exceeded for installation."}, headers)
    headers = {} if fault == "busy, no header" else {"Retry-After": str(math.ceil(wait))}
    return Answer(403, _SECONDARY, headers)


def _read(path: list[str], query: Mapping[str, str]) -> Answer:
    size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
    shown = slice((page - 1) * size, page * size)
    match path:
        case ["releases"]:
            return Answer(200, releases()[::-1][shown])
        case ["releases", number, "assets"]:
            return Answer(200, _load(f"releases/{number}.json", {})["assets"][shown])
        case ["commits", "tags", tag]:
            commit = _commit(tag)
            return Answer(200, {"sha": commit}) if commit else _invalid(f"No commit for {tag}")
    return Answer(404, {"message": "Not Found"})


def _write(
    method: str, path: list[str], query: Mapping[str, str], content: bytes, fault: Fault | None
) -> Answer:
    if fault == "bad gateway" and "name" not in query:
        return Answer(502, {"message": "Bad Gateway"})
    match method, path:
        case "POST", ["releases"]:
            return _create(json.loads(content))
        case "POST", ["releases", "generate-notes"]:
            since = json.loads(content).get("previous_tag_name", "the beginning")
            return Answer(200, {"body": f"Changes since {since}"})
        case "DELETE", ["releases", "assets", number]:
            (release,) = (r for r in releases() if int(number) in (a["id"] for a in r["assets"]))
        case _, ["releases", number, *_]:
            release = _load(f"releases/{number}.json", {})
        case _:
            return Answer(404, {"message": "Not Found"})
    if not release["draft"]:
        return _invalid("This release is published, and immutable")
    match method, path:
        case "POST", [_, _, "assets"]:
            return _upload(release, query["name"], content, fault)
        case "PATCH", [_, _]:
            # GitHub forgets a draft's tag unless it is named again.
            return _update(release | {"tag_name": "untagged"} | json.loads(content))
        case "DELETE", [_, "assets", number]:
            _update(release | {"assets": [a for a in release["assets"] if a["id"] != int(number)]})
        case "DELETE", [_, number]:
            state("releases", f"{number}.json").unlink()
    return Answer(204)


def _create(fields: Json) -> Answer:
    if published(fields["tag_name"]):
        return _invalid("Validation Failed", "already_exists")
    target = fields.get("target_commitish", "main")
    if _git("diff", "--name-only", target, "main", "--", ".github/workflows"):
        return Answer(403, {"message": "Resource not accessible by integration"})
    number = _new_id()
    upload_url = f"https://uploads.invalid/repos/{REPOSITORY}/releases/{number}/assets"
    release = {"id": number, "upload_url": upload_url + "{?name,label}", "assets": []}
    defaults = {"draft": False, "published_at": None, "target_commitish": target}
    return _update(release | defaults | fields)


def _upload(release: Json, name: str, content: bytes, fault: Fault | None) -> Answer:
    name = re.sub(r"[^\w.+@-]", ".", name, flags=re.ASCII).strip(".")
    if any(asset["name"] == name for asset in release["assets"]):
        return _invalid("Validation Failed", "already_exists")
    content = content[: len(content) // 2] if fault == "damaged" else content
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    asset = {"id": _new_id(), "name": name, "state": "uploaded", "digest": digest}
    if fault == "bad gateway":
        asset, content = asset | {"state": "starter", "digest": None}, b""
    _blob(asset).parent.mkdir(exist_ok=True)
    _blob(asset).write_bytes(content)
    _update(release | {"assets": [*release["assets"], asset]})
    return Answer(502, {"message": "Bad Gateway"}) if fault == "bad gateway" else Answer(201, asset)


def _update(release: Json) -> Answer:
    """A release gets its tag, and its files their addresses, when it stops being a draft."""
    if not release["draft"]:
        tag = release["tag_name"]
        if not _commit(tag):
            _git("-c", "tag.gpgSign=false", "tag", tag, release["target_commitish"])
        release["published_at"] = datetime.fromtimestamp(now(), timezone.utc).isoformat()
        assets(tag).mkdir(parents=True)
        for asset in release["assets"]:
            shutil.move(_blob(asset), assets(tag) / asset["name"])
    _save(f"releases/{release['id']}.json", release)
    return Answer(200, release)


def _invalid(message: str, code: str = "custom") -> Answer:
    return Answer(422, {"message": message, "errors": [{"code": code}]})


def _new_id() -> int:
    return 1000 + len(writes())


def _blob(asset: Json) -> Path:
    return state("uploads", str(asset["id"]))


def _commit(tag: str) -> str:
    listed = _git("tag", "--list", tag)
    return listed and _git("rev-parse", f"refs/tags/{tag}^{{commit}}")


def _git(*words: str) -> str:
    return subprocess.check_output(["git", "-C", state("repository"), *words], text=True).strip()


def _load(name: str, default: Any) -> Any:
    return json.loads(state(name).read_text()) if state(name).exists() else default


def _save(name: str, value: object) -> None:
    state(name).parent.mkdir(exist_ok=True)
    state(name).write_text(json.dumps(value))
