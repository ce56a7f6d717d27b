"""Finds what would stop a release, before its tag is pushed: `llama-build release check`."""

import re
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

from packaging.utils import canonicalize_name
from packaging.version import Version

from llama_build.errors import BuildError
from llama_build.generate.check import check_generated
from llama_build.index.listing import FILE_NAME
from llama_build.release.github import Repository
from llama_build.release.plan import Plan
from llama_build.source.prepare import prepare_source
from llama_build.wheel.row_check import check_rows

# On PyPI this name is an unrelated project's.
_TAKEN_NAME = "llama"


@dataclass(frozen=True)
class Finding:
    """Something that stops the release, or with `stops` false, something to know before it."""

    what: str
    fix: str
    stops: bool = True


def check_checkout(plan: Plan) -> Iterator[Finding]:
    """Findings about the version, the generated files, natives.csv and the pins."""
    written = plan.project.metadata.text("version")
    if (normal := Version(written).public) != written:
        what = f"the version {written} is not in the form that wheels and tags carry"
        yield Finding(what, f'set version = "{normal}" in pyproject.toml')
    source = prepare_source(plan.matrix.recipes)
    checks: list[Callable[[], None]] = [
        lambda: check_rows(plan.matrix, plan.matrix.rows, source),
        lambda: check_generated(plan.matrix, source),
        plan.require_consistent,
    ]
    for check in checks:
        try:
            check()
        except BuildError as error:
            yield _from_error(error)
    for row in plan.attempted:
        for url in plan.unpinned(row):
            yield Finding(
                f"{plan.label(row)} has no pin for {url}",
                "put its SHA-256 into the recipe, or turn the row off in natives.csv",
            )


def check_repository(plan: Plan, repository: Repository, pypi: str) -> Iterator[Finding]:
    """Findings about the settings on GitHub, and about the names in the simple index `pypi`."""
    try:
        yield from _repository(plan, repository, pypi)
    except BuildError as error:
        yield _from_error(error)


def _repository(plan: Plan, repository: Repository, pypi: str) -> Iterator[Finding]:
    if not (about := repository.get()):
        fix = "create it and push to it, or name the right one with --repo"
        yield Finding(f"the repository {repository.name or 'of this checkout'} was not found", fix)
        return
    variables = {v["name"]: v["value"] for v in repository.items("actions/variables", "variables")}
    yield from _actions(repository, about)
    yield from _pages(plan, repository, about, variables.get("INDEX_URL", ""))
    yield from _environments(plan, repository, about["default_branch"], variables)
    yield from _runners(plan, repository)
    yield from _releases(plan, repository)
    if variables.get("PUBLISH_TO_PYPI") == "true":
        yield from _pypi(plan, pypi)


def _actions(repository: Repository, about: dict[str, Any]) -> Iterator[Finding]:
    if about["visibility"] != "public":
        yield Finding(
            f"the repository is {about['visibility']}: it gets no attestations, and pip cannot "
            "download its releases",
            "make it public, under Settings > General",
        )
    permissions = repository.get("actions/permissions") or {}
    allowed, place = permissions.get("allowed_actions"), "under Settings > Actions > General"
    if not permissions.get("enabled") or allowed == "local_only":
        yield Finding("the workflows' actions may not run", f"allow all actions, {place}")
    elif allowed == "selected":
        fix = f"see that those of actions/ and pypa/ are among them, {place}"
        yield Finding("only selected actions may run", fix, stops=False)
    workflows = repository.items("actions/workflows", "workflows")
    active = {workflow["path"] for workflow in workflows if workflow["state"] == "active"}
    for path in (".github/workflows/release.yml", ".github/workflows/index.yml"):
        if path not in active:
            fix = f"push it to {about['default_branch']}, and enable it in the Actions tab"
            yield Finding(f"{path} is not an active workflow", fix)
    tokens = repository.get("actions/permissions/workflow") or {}
    if not tokens.get("can_approve_pull_request_reviews"):
        fix = f"allow GitHub Actions to create pull requests, {place}"
        yield Finding("the weekly bump cannot open its pull request", fix, stops=False)


def _pages(
    plan: Plan, repository: Repository, about: dict[str, Any], url: str
) -> Iterator[Finding]:
    pages = repository.get("pages")
    if not pages or pages["build_type"] != "workflow":
        fix = "under Settings > Pages, set the source to GitHub Actions"
        yield Finding("GitHub Pages does not deploy from a workflow", fix)
    # As release.yml derives it.
    url = url or f"https://{about['owner']['login']}.github.io/{about['name']}"
    served = re.sub("^http:", "https:", pages["html_url"]) if pages else url
    if not _same_address(url, served):
        what = f"the index would name {url}, and Pages serves it at {served}"
        yield Finding(what, f"run: gh variable set INDEX_URL --body {served}")
    if not _same_address(plan.project.index, served):
        yield Finding(
            f"`llama install` would look at {plan.project.index or 'no index'}, not at {served}",
            f'set index = "{served}" under [tool.llama] in pyproject.toml, and run '
            "`llama-build matrix --write`",
        )


def _environments(
    plan: Plan, repository: Repository, branch: str, variables: dict[str, str]
) -> Iterator[Finding]:
    """A workflow creates an environment that does not exist, without any rule."""
    tag = ("tag", f"v{plan.version}")
    entered_from = {"github-pages": ("branch", branch), "release": tag}
    if variables.get("PUBLISH_TO_PYPI") == "true":
        entered_from["pypi"] = tag
    if variables.get("AUTHENTICODE_COMMAND"):
        entered_from["signing"] = tag
    elif variables.get("AUTHENTICODE_CERTIFICATE"):
        entered_from["signing"] = tag
        paths = (
            "environments/signing/secrets/AUTHENTICODE_KEY",
            "actions/secrets/AUTHENTICODE_KEY",
        )
        if not any(map(repository.get, paths)):
            fix = "run: gh secret set AUTHENTICODE_KEY --env signing < key.pem"
            yield Finding("signing is on, and there is no key", fix)
    for name, (kind, ref) in entered_from.items():
        policy = (repository.get(f"environments/{name}") or {}).get("deployment_branch_policy")
        if not policy or (kind == "branch" and policy["protected_branches"]):
            continue
        path = f"environments/{name}/deployment-branch-policies"
        rules = repository.items(path, "branch_policies")
        if not any(rule["type"] == kind and fnmatchcase(ref, rule["name"]) for rule in rules):
            pattern = "v*" if kind == "tag" else ref
            fix = f"under Settings > Environments > {name}, add a {kind} rule for {pattern}"
            yield Finding(f"the environment {name} does not admit the {kind} {ref}", fix)


def _runners(plan: Plan, repository: Repository) -> Iterator[Finding]:
    wanted = [(row, label) for row in plan.attempted if (label := plan.own_runner(row))]
    runners = repository.items("actions/runners", "runners") if wanted else []
    online = (runner for runner in runners if runner["status"] == "online")
    labels = {label["name"].lower() for runner in online for label in runner["labels"]}
    for row, label in wanted:
        if label.lower() not in labels:
            yield Finding(
                f"{plan.label(row)} would wait 24 hours: no runner labelled {label} is online",
                "register one with the repository, or turn the row off in natives.csv",
            )


def _releases(plan: Plan, repository: Repository) -> Iterator[Finding]:
    tag, releases = f"v{plan.version}", repository.items("releases")
    # A draft stops nothing: the workflow goes on with it.
    published = [release for release in releases if not release["draft"]]
    if any(release["tag_name"] == tag for release in published):
        fix = "change the version in pyproject.toml, and run `llama-build matrix --write`"
        yield Finding(f"there is already a release {tag}", fix)
    elif repository.get(f"git/ref/tags/{quote(tag)}"):
        fix = f"run its workflow again, or delete it first: git push --delete origin {tag}"
        yield Finding(f"the tag {tag} is already there, so pushing it starts nothing", fix)
    newest = max(published, key=lambda release: release["published_at"], default=None)
    if newest and FILE_NAME not in (asset["name"] for asset in newest["assets"]):
        name = newest["tag_name"]
        yield Finding(
            f"the newest release, {name}, has no {FILE_NAME}, from which the index goes on",
            f"give it the index's {FILE_NAME} (gh release upload {name} {FILE_NAME}), or if it is "
            f"not this workflow's, make it a draft (gh release edit {name} --draft)",
        )


def _pypi(plan: Plan, index: str) -> Iterator[Finding]:
    project = plan.project
    if canonicalize_name(project.name) == _TAKEN_NAME:
        fix = "change name in pyproject.toml, or unset the variable PUBLISH_TO_PYPI"
        yield Finding(f"on PyPI, the name {project.name} is somebody else's", fix)
        return
    # Those of absent rows too: the core's extras name them, so nobody else may get them.
    names = [project.name, *sorted({project.distribution(r.name) for r in plan.rows})]
    if absent := [name for name in names if not _is_on(index, name)]:
        yield Finding(
            f"PyPI has no project for {len(absent)} of the {len(names)} names, and one pending "
            f"publisher can create only one: {', '.join(absent)}",
            "create each with a first upload by an API token, then add the publisher to it",
        )
    yield Finding(
        "PyPI does not show who may publish, so that was not checked",
        "see that each project is yours, and trusts this repository's release.yml with the "
        "environment pypi",
        stops=False,
    )


def _is_on(index: str, name: str) -> bool:
    url = f"{index.rstrip('/')}/{canonicalize_name(name)}/"
    try:
        with urllib.request.urlopen(url, timeout=30):
            return True
    except (OSError, ValueError) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
            if error.code == 404:
                return False
        raise BuildError(f"cannot read {url}: {error}\n  fix: check the network") from error


def _same_address(one: str, other: str) -> bool:
    """The case of a host's name and a closing slash make no difference. That of a path does."""
    first, second = (re.sub(r"^\w+://[^/]+", lambda m: m[0].lower(), url) for url in (one, other))
    return first.rstrip("/") == second.rstrip("/")


def _from_error(error: BuildError) -> Finding:
    what, _, fix = str(error).partition("\n  fix: ")
    return Finding(what, fix)
