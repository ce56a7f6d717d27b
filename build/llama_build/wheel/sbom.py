"""A wheel's CycloneDX bill of materials, where PEP 770 puts it.

It holds no time, path or random number, so that it does not keep a wheel from being reproduced.
"""

import json
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from llama_build import cache
from llama_build.files import read_text, write_text
from llama_build.job import Job
from llama_build.project import Project
from llama_build.tables import Table, read_table
from llama_build.toolchains.conda import Toolchain
from llama_build.toolchains.downloads import DEBIAN

FILE_NAME = "sboms/natives.cdx.json"
COMPONENTS = "recipes/components.toml"
_UPSTREAM = "llama.cpp"

_Json = dict[str, Any]


@dataclass(frozen=True)
class _Package:
    """A line of a toolchain's lock, and the files that it installed."""

    name: str
    version: str
    purl: str
    sha256: str
    files: frozenset[str] | None

    def component(self, name: str) -> _Json:
        known = {"purl": self.purl, "hashes": [{"alg": "SHA-256", "content": self.sha256}]}
        if self.files is None and name != self.name:
            # A compiler's wheel holds runtimes that have versions of their own.
            ancestor = _library(self.name) | known | {"version": self.version}
            return _library(name) | {"pedigree": {"ancestors": [ancestor]}}
        return _library(name) | known | {"version": self.version}


def cache_key(project: Project) -> str:
    """What the document depends on, beyond the job."""
    return cache.key(read_text(Path(__file__)), read_text(project.root / COMPONENTS))


def write_sbom(job: Job, dist_info: Path) -> None:
    """The job's toolchains must be installed."""
    listed = [{"bom-ref": component["name"], **component} for component in components(job)]
    purl = f"pkg:pypi/{job.distribution}@{quote(job.version)}"
    wheel = _library(job.distribution) | {"bom-ref": purl, "version": job.version, "purl": purl}
    wheel["properties"] = _properties(platform=job.row.platform.name, build_id=job.build_id)
    builder = {"type": "application", "name": "llama-build", "version": job.project.version}
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"component": wheel, "tools": {"components": [builder]}},
        "components": listed,
        "dependencies": [{"ref": purl, "dependsOn": [item["bom-ref"] for item in listed]}],
    }
    document["serialNumber"] = uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(document)).urn
    write_text(dist_info / FILE_NAME, json.dumps(document, indent=1) + "\n")


def components(job: Job) -> Iterator[_Json]:
    """All that is inside the wheel, with the licences that are known."""
    details = read_table(job.project.root / COMPONENTS)
    unnoticed = [
        name
        for name in details.data
        if job.row.backend.name in details.table(name).texts("backends")
    ]
    names = sorted({_UPSTREAM, *job.settings.licenses, *unnoticed})
    for name in names:
        detail = details.table(name)
        detail.only(("license", "header", "version", "package", "backends"))
        component = _upstream(job) if name == _UPSTREAM else _component(job, name, detail)
        yield component | _license(detail)
    if job.page:
        page = _library("chat-page") | {"version": job.source.version}
        for component in (page, *job.page.components()):
            yield component | _license(details.table(component["name"]))
    archives = {
        package.name: package
        for toolchain in job.toolchains
        if toolchain.linked
        for package in _packages(toolchain)
        if package.files is None or any(name.endswith((".a", ".lib")) for name in package.files)
    }
    for name in sorted(archives.keys() - set(names)):
        yield archives[name].component(name) | _license(details.table(name))


def _license(detail: Table) -> _Json:
    expression = detail.text("license", "")
    return {"licenses": [{"expression": expression}]} if expression else {}


def _upstream(job: Job) -> _Json:
    source = job.source
    component = _library(_UPSTREAM) | {"version": source.version}
    # Somebody's own tree may differ from its commit, which then does not identify it.
    if source.identity == source.commit:
        component["purl"] = f"pkg:github/ggml-org/llama.cpp@{source.commit}"
    component["pedigree"] = {
        "commits": [{"uid": source.commit}],
        "patches": [{"type": "unofficial", "diff": {"url": quote(p.name)}} for p in job.patches],
    }
    patches = {f"patch:{patch.name}": f"sha256:{patch.sha256}" for patch in job.patches}
    overlay = {f"overlay:{each.name}": f"sha256:{each.sha256}" for each in job.overlay}
    component["properties"] = _properties(source=source.identity, **patches, **overlay)
    return component


def _component(job: Job, name: str, detail: Table) -> _Json:
    place, *inside = PurePosixPath(job.settings.licenses.get(name, "{source}")).parts
    wanted = detail.text("package", "").replace("{subdir}", job.row.platform.conda_subdir)
    for toolchain in job.toolchains:
        if wanted or place == f"{{{toolchain.name}}}":
            for package in _packages(toolchain):
                holds_notice = package.files is None or "/".join(inside) in package.files
                if package.name == wanted if wanted else holds_notice:
                    return package.component(name)
    if pins := job.settings.downloads.get(place.strip("{}")):
        archives = [
            {"type": "distribution", "url": url, "hashes": [{"alg": "SHA-256", "content": sha256}]}
            for url, sha256 in pins.items()
            if sha256 and not url.startswith(DEBIAN)
        ]
        component = _library(name) | {"externalReferences": archives}
        for toolchain in job.toolchains:
            if place == f"{{{toolchain.name}}}":
                component |= _stated_version(toolchain.prefix, detail)
        return component
    return _library(name) | _stated_version(job.source.tree, detail)


def _stated_version(tree: Path, detail: Table) -> _Json:
    header = tree / detail.text("header", "")
    try:
        found = header.is_file() and re.search(detail.text("version"), read_text(header))
    except re.error as error:
        raise detail.error(f'"version" is not a pattern: {error}') from error
    return {"version": ".".join(found.groups())} if found else {}


def _packages(toolchain: Toolchain) -> Iterator[_Package]:
    """conda's packages first: they list their files, and a wheel is taken to hold the rest."""
    pins = dict(line.split() for line in toolchain.lines)
    for pin, sha256 in pins.items():
        if match := re.fullmatch(r"([\w-]+)/((.+)-([^-]+)-([^-]+))\.(?:conda|tar\.bz2)", pin):
            subdir, stem, name, version, build = match.groups()
            record = json.loads(read_text(toolchain.prefix / "conda-meta" / f"{stem}.json"))
            files = frozenset(file.replace("\\", "/") for file in record["files"])
            where = f"build={quote(build)}&channel=conda-forge&subdir={subdir}"
            purl = f"pkg:conda/{name}@{quote(version)}?{where}"
            yield _Package(name, version, purl, sha256, files)
    for pin, sha256 in pins.items():
        if match := re.fullmatch(r"([\w.-]+)==([\w.]+)", pin):
            name, version = match.groups()
            yield _Package(name, version, f"pkg:pypi/{name}@{version}", sha256, None)


def _library(name: str) -> _Json:
    return {"type": "library", "name": name}


def _properties(**values: str) -> list[_Json]:
    return [{"name": f"llama-build:{name}", "value": value} for name, value in values.items()]
