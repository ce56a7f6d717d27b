"""Which wheels get the chat page, and what depends on it."""

import pytest

from llama_build.errors import BuildError
from llama_build.files import write_text
from llama_build.job import Options, plan_job
from llama_build.matrix.load import load_matrix
from llama_build.project import Project
from llama_build.source.prepare import prepare_source
from llama_build.toolchains import chat_page, chat_page_logo
from llama_build.wheel.compile import compile_key
from llama_loader.internal import Host
from support.checkouts import Checkout
from support.environments import CHECKOUT

MATRIX = load_matrix(Project(CHECKOUT))


@pytest.fixture(scope="module")
def source():
    return prepare_source(MATRIX.recipes)


@pytest.fixture(autouse=True)
def _on_the_build_host(monkeypatch):
    monkeypatch.delenv(chat_page.VARIABLE, raising=False)
    monkeypatch.setattr(chat_page, "detect_host", lambda: Host.of(chat_page.BUILD_HOST))


def job_of(source, backend, matrix=MATRIX, **options):
    (row,) = matrix.select([backend], "linux-x86_64")
    return plan_job(matrix, row, source, Options(**options))


def test_every_library_set_with_a_server_has_the_same_page(source):
    jobs = [plan_job(MATRIX, row, source) for row in MATRIX.rows]
    for job in jobs:
        has_tools = job.row.backend.kind == "library" and job.row.platform.system != "ios"
        assert bool(job.page) == has_tools
    assert len({job.page.key for job in jobs if job.page}) == 1


def test_a_wheel_without_it_says_so_in_its_version(source, monkeypatch):
    whole = job_of(source, "cpu")
    assert job_of(source, "cpu", host_only=True).page is None
    monkeypatch.setattr(chat_page, "detect_host", lambda: Host.of("macos-arm64"))
    for setting, version in [("", "1.0.0+nopage"), ("Off", "1.0.0+nopage"), ("given", "1.0.0")]:
        monkeypatch.setenv(chat_page.VARIABLE, setting)
        job = job_of(source, "cpu")
        assert (job.version, bool(job.page)) == (version, version == "1.0.0")
        assert job.recipe_id == whole.recipe_id


@pytest.mark.parametrize(
    "name", ["toolchains/node-linux-64.lock", "chat-page/vite.listing.config.js"]
)
def test_its_recipe_counts_for_the_library_set_alone(source, tmp_path, name):
    checkout = Checkout(tmp_path / "checkout")
    checkout.append(f"recipes/{name}", f"noarch/another-1-0.conda {'0' * 64}\n")
    edited = load_matrix(Project(tmp_path / "checkout"))
    for backend, differs in [("cpu", True), ("vulkan", False)]:
        before, after = job_of(source, backend), job_of(source, backend, edited)
        assert before.build_id == after.build_id
        assert (before.recipe_id != after.recipe_id) == differs
        assert (compile_key(before) != compile_key(after)) == differs


OUTLINE = "M0 0L100 0L100 100L50 150L0 100L10 90L20 80L10 70Z"


@pytest.mark.parametrize(
    ("content", "notice", "refusal"),
    [
        (f"draw('<path d=\"{OUTLINE}\"/>')", "MIT", "built.js holds llama.cpp's logo"),
        ("the font", "MIT", "built.js holds llama.cpp's logo"),
        ("", "Licence: CC-BY-NC-SA-4.0", "the notice of clip-art 1.0 names CC BY-NC"),
        ("", "Attribution-NonCommercial 4.0", "the notice of clip-art 1.0 names CC BY-NC"),
    ],
)
def test_a_page_with_non_commercial_work_is_refused(tmp_path, content, notice, refusal):
    ui, app, dist = tmp_path / "ui", tmp_path / "ui/apps/chat", tmp_path / "dist"
    picture = app / chat_page_logo.BRAND / "logo/icon.svg"
    write_text(picture, f'<svg><path d="{OUTLINE}"/></svg>')
    write_text(ui / "lib/ui/src/lib/assets/fonts/LlamaSans.woff2", "the font")
    removed = chat_page_logo.remove(ui, app, CHECKOUT / "recipes/chat-page/icon.svg")
    write_text(dist / "favicon.svg", picture.read_text())
    chat_page_logo.check(dist, "==== svelte 5 ====\nMIT\n", removed)

    write_text(dist / "built.js", content)
    with pytest.raises(BuildError, match=refusal):
        chat_page_logo.check(dist, f"==== clip-art 1.0 ====\n{notice}\n", removed)
