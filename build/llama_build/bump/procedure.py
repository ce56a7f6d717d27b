"""Moves the pin: finds the new source, rebases our patches, reports, and rewrites the checkout."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement

from llama_build import cache
from llama_build.bump import rebase, releases, target
from llama_build.bump.examine import Move, examine
from llama_build.bump.patches import patch_results
from llama_build.bump.pending import Pending
from llama_build.bump.report import Report, staying
from llama_build.errors import BuildError, UsageError
from llama_build.files import read_text
from llama_build.generate.check import outdated_files
from llama_build.matrix.load import Matrix, load_matrix
from llama_build.matrix.recipes import Recipes, SupportedRelease, Upstream
from llama_build.patching import export
from llama_build.patching.apply import change_all
from llama_build.patching.repository import Repository
from llama_build.progress import say
from llama_build.project import Project
from llama_build.source.fetch import pinned_tree
from llama_build.source.hooks import lost_hooks
from llama_build.source.patches import SET_ASIDE, our_patches, set_aside_patches
from llama_build.source.prepare import patch_pinned

# The files of the checkout that change, with None for a deleted one.
Changes = dict[Path, bytes | None]


@dataclass(frozen=True)
class Options:
    """Those of `llama-build bump`. `tags` is a repository's URL, or empty for the pin's own."""

    target: str | None = None
    sha256: str = ""
    tags: str | None = None
    dry_run: bool = False


def bump(project: Project, options: Options, show: Callable[[str], None]) -> Changes:
    """A failure changes nothing in the checkout. `show` gets the report, also after a conflict."""
    matrix = load_matrix(project)
    wanted, release = _wanted(matrix.recipes.upstream, options)
    if wanted is None:
        show(staying(release))
        return {}
    pending = Pending.of(project)
    if not options.dry_run:
        pending.make_room()
    pin, new = target.resolve(matrix.recipes, wanted, options.sha256)
    move = Move(_with_its_sdist(pin), release, _old_tree(matrix.recipes), new)
    with cache.scratch() as scratch:
        repository = rebase.prepare(matrix.recipes, move.old, new, scratch / "repository")
        conflicts = rebase.survey(repository)
        report = _report(matrix, move, repository, conflicts)
        show(report.markdown())
        to_mend = [each for each in conflicts if each.kind != "speed"]
        if to_mend:
            rebase.start_mending(repository)
        if problem := _to_mend(to_mend) if to_mend else _lost(matrix, report, repository):
            if options.dry_run:
                raise BuildError(f"{problem}\n  fix: bump without --dry-run, to mend that")
            pending.repository.folder.parent.mkdir(exist_ok=True)
            shutil.move(repository.folder, pending.repository.folder)
            pending.save(move.pin, release)
            raise _stopped(problem, pending)
        changes = _changes(matrix, report, new, repository)
    if not options.dry_run:
        change_all(changes)
    return changes


def continue_bump(project: Project, show: Callable[[str], None]) -> Changes:
    """Goes on after the user has mended what stopped `bump`."""
    matrix, pending = load_matrix(project), Pending.of(project)
    pin, release = pending.load(matrix.recipes.upstream)
    repository = pending.repository
    repository.require_made_from(matrix.recipes, "undo that, or start anew: bump --abort")
    if conflict := rebase.go_on(repository):
        raise _stopped(_to_mend([conflict]), pending)
    export.require_finished(repository)
    new = pinned_tree(replace(matrix.recipes, upstream=pin))
    report = _report(matrix, Move(pin, release, _old_tree(matrix.recipes), new), repository)
    if problem := _lost(matrix, report, repository):
        raise _stopped(problem, pending)
    show(report.markdown())
    changes = _changes(matrix, report, new, repository)
    change_all(changes)
    pending.discard()
    return changes


def _wanted(pin: Upstream, options: Options) -> tuple[str | None, str]:
    """The TARGET to move to, or None if nothing is newer, and the name of the newest release."""
    if options.tags is not None:
        if not (url := options.tags or pin.repository):
            raise UsageError("--tags needs a URL, since recipes/upstream.toml has no `repository`")
        tag = releases.newest_tag(target.without_login(url))
        return f"git+{url}@{tag.commit}" if releases.is_newer(tag, url, pin) else None, tag.name
    if options.target is None:
        newer = releases.newer_sdist(pin)
        return newer, newer or pin.sdist_requirement
    return options.target, ""


def _with_its_sdist(pin: Upstream) -> Upstream:
    """A move to a release of llama-cpp-python also makes that the supported one."""
    old, new = pin.llama_cpp_python, pin.sdist_requirement
    if old and new and Requirement(new).name == Requirement(old.requirement).name:
        return replace(pin, llama_cpp_python=SupportedRelease(new, pin.sdist_sha256))
    return pin


def _old_tree(recipes: Recipes) -> Path | None:
    try:
        return pinned_tree(recipes)
    except BuildError as error:
        say(f"warning: without the old source, the patches must apply as they are: {error}")
        return None


def _report(
    matrix: Matrix, move: Move, repository: Repository, conflicts: Sequence[rebase.Conflict] = ()
) -> Report:
    rebased = export.exported_patches(repository)
    patches = patch_results(our_patches(matrix.recipes), rebased, conflicts, move.new)
    return examine(matrix, move, patches, repository.folder)


def _to_mend(conflicts: Sequence[rebase.Conflict]) -> str:
    first, *others = conflicts
    later = f"\n  next: {', '.join(each.name for each in others)}" if others else ""
    return f"{first.name} conflicts in {', '.join(first.files)}{later}"


def _lost(matrix: Matrix, report: Report, repository: Repository) -> str:
    """What is wrong if a hook has gone without a conflict. Else empty."""
    newly = [each.patch for each in report.patches if each.state == "set aside"]
    set_aside = [path.read_bytes() for path in (*newly, *set_aside_patches(matrix.recipes))]
    lost = lost_hooks(repository.folder, export.exported_overlay(repository), set_aside)
    advice = "call each hook again or delete it from the overlay, and commit that"
    return "\n  ".join(["a hook is lost:", *lost, f"next: {advice}"]) if lost else ""


def _stopped(problem: str, pending: Pending) -> BuildError:
    return BuildError(
        f"the checkout is unchanged so far, since {problem}\n"
        f"  where: {pending.repository.folder}\n"
        "  fix: mend the files there (`git status` lists them, and `git rebase --skip` drops a "
        "patch), then run: llama-build bump --continue"
    )


def _changes(matrix: Matrix, report: Report, pristine: Path, repository: Repository) -> Changes:
    recipes = replace(matrix.recipes, upstream=report.new)
    changes = export.export_changes(repository, recipes)
    with cache.scratch() as scratch:
        staged = replace(recipes, folder=scratch)
        change_all(export.export_changes(repository, staged))
        source = patch_pinned(staged, pristine)
    texts = outdated_files(replace(matrix, recipes=recipes), source)
    pin = recipes.folder / "upstream.toml"
    if (text := target.rewrite(read_text(pin), report.old, report.new)) != read_text(pin):
        texts[pin] = text
    changes |= {path: text.encode() for path, text in texts.items()}
    for each in report.patches:
        if each.state == "set aside":
            changes[each.patch.with_name(each.patch.name + SET_ASIDE)] = each.patch.read_bytes()
    return changes
