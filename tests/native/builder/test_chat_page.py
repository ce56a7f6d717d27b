"""The built chat page: its notices, its part of the SBOM, and its way to another machine."""

import json
import re
import zipfile
from dataclasses import replace

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from llama_build.cache import cache_root
from llama_build.errors import BuildError
from llama_build.files import files_under
from llama_build.matrix.recipes import read_recipes
from llama_build.toolchains import chat_page
from support.environments import CHECKOUT


@pytest.fixture
def page(upstream_source):
    return chat_page.find_page(read_recipes(CHECKOUT / "recipes"), upstream_source)


def test_the_wheels_notices_and_sbom_cover_scripts_styles_and_vendored_code(wheels):
    with zipfile.ZipFile(*wheels.glob("llama_natives_cpu-*.whl")) as wheel:
        notices = wheel.read("llama_natives_cpu/licenses/chat-page.txt").decode()
        (sbom,) = (wheel.read(name) for name in wheel.namelist() if name.endswith(".cdx.json"))
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(sbom.decode()) is None
    components = json.loads(sbom)["components"]
    assert len({each["bom-ref"] for each in components}) == len(components)
    licensed = {each["name"] for each in components if "licenses" in each}
    assert licensed >= {"svelte", "pdfjs-dist", "tailwindcss", "llama-brand-css", "vite"}
    assert licensed >= {"chat-page", "nerdamer-prime", "decimal.js", "big-integer"}
    assert not licensed & {"eslint", "playwright", "storybook"}
    packages = {(c["name"], c["version"]) for c in components if "pkg:npm/" in c.get("purl", "")}
    assert set(re.findall(r"^==== (\S+) (\d\S*) ====$", notices, re.MULTILINE)) == packages
    assert not re.search("NonCommercial|BY-NC", notices + sbom.decode())
    assert "Licence: None" not in notices


def test_it_names_no_folder_of_this_machine_and_no_cdn(page):
    for path in files_under(page.folder()):
        assert str(cache_root()).encode() not in path.read_bytes()
        assert b"cdn.jsdelivr.net" not in path.read_bytes()


def test_it_has_our_icon_and_not_the_fonts_that_hold_the_logo(page):
    dist = page.folder() / "dist"
    icon = (CHECKOUT / "recipes/chat-page/icon.svg").read_text()
    assert (dist / "favicon.svg").read_text() == icon
    assert not list(dist.rglob("Llama*.woff2"))


def test_another_machine_takes_the_exported_page_and_no_other(page, tmp_path, monkeypatch):
    index, notices = (page.folder() / "dist/index.html").read_bytes(), page.notices()
    chat_page.export(page.recipes, page.tree, tmp_path / "given")
    monkeypatch.setenv("LLAMA_BUILD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv(chat_page.VARIABLE, str(tmp_path / "given"))
    page.add_to(tmp_path / "tree")
    assert (tmp_path / "tree/ui/apps/chat/dist/index.html").read_bytes() == index
    assert page.notices() == notices

    (tmp_path / "fork/ui").mkdir(parents=True)
    with pytest.raises(BuildError, match="has no chat page of this source"):
        replace(page, tree=tmp_path / "fork").folder()
