import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llama_build.__main__ import main
from llama_build.errors import BuildError
from llama_build.matrix.recipes import read_recipes
from llama_build.matrix.rows import read_rows
from support.environments import CHECKOUT

PLAIN = """\
platform,backend,kind,optin
linux-x86_64,cpu,library,no
linux-x86_64,vulkan,module,no
linux-x86_64,openvino,module,yes
"""
ROWS = [
    ("linux-x86_64", "cpu", False),
    ("linux-x86_64", "openvino", True),
    ("linux-x86_64", "vulkan", False),
]
WITH_RELEASE = """\
platform,backend,kind,optin,release
linux-x86_64,cpu,library,no,
linux-x86_64,vulkan,module,no,optional
linux-x86_64,openvino,module,yes,off
"""
RECIPES = read_recipes(CHECKOUT / "recipes")


def read(folder, content):
    path = folder / "natives.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [(row.platform.name, row.backend.name, row.optin) for row in read_rows(path, RECIPES)]


SAVED_AS = {
    "plain": PLAIN,
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "semicolons": PLAIN.replace(",", ";"),
    "excel's hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "capitals": PLAIN.upper(),
    "padding": PLAIN.replace(",", " \u00a0, ").replace("\n", "  \n"),
    "blank rows": "\n" + PLAIN.replace("\n", "\n\n,,,\n"),
    "title": "Our wheels; by platform, backend\n\n" + PLAIN,
    "quoted": "".join(f'"{line}"\n'.replace(",", '","') for line in PLAIN.splitlines()),
    "empty first column": "".join(f",{line}\n" for line in PLAIN.splitlines()),
    "notes column": PLAIN.replace("\n", ',"a, b"\n'),
    "columns reversed": "\n".join(",".join(row.split(",")[::-1]) for row in PLAIN.splitlines()),
    "booleans": PLAIN.replace("yes", "TRUE").replace(",no", ",FALSE").replace("optin", "Opt-In"),
    "short rows": PLAIN.replace(",no", ""),
    "comment": PLAIN + "# linux-x86_64,cuda13,module,no\n",
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, content):
    assert read(tmp_path, content) == ROWS


@pytest.mark.parametrize(
    ("content", "values"),
    [
        (PLAIN, ["required"] * 3),
        (WITH_RELEASE, ["required", "off", "optional"]),
        (WITH_RELEASE.upper().replace(",", " ; "), ["required", "off", "optional"]),
        (WITH_RELEASE.replace(",off", ""), ["required", "required", "optional"]),
    ],
)
def test_a_row_is_required_unless_its_release_cell_says_otherwise(tmp_path, content, values):
    (path := tmp_path / "natives.csv").write_text(content)
    assert [row.release for row in read_rows(path, RECIPES)] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "Linux-x86_64, VULKAN,module,yes\n", "line 5: vulkan .* already on line 3"),
        (
            PLAIN.replace("vulkan", "vulcan"),
            "line 3: unknown backend 'vulcan'. Did you mean vulkan",
        ),
        ("Title\n\n" + PLAIN.replace("_64,vu", "-64,vu"), "line 5: .* Did you mean linux-x86_64"),
        (
            PLAIN.replace("linux-x86_64,cpu,library,no\n", ""),
            "line 2: .*Add the row: linux-x86_64,cpu",
        ),
        (PLAIN.replace("vulkan,module", "vulkan,library"), "line 3: the kind of vulkan is module"),
        (PLAIN.replace("yes", "yess"), "line 4: unknown optin 'yess'. Did you mean yes"),
        (PLAIN.replace("library,no", "library,yes"), "line 2: a library set cannot be opt-in"),
        (PLAIN.replace("optin", "optn"), "line 1: the header must have one optin column"),
        (WITH_RELEASE.replace("optional", "optinal"), "line 3: .* Did you mean optional"),
        (WITH_RELEASE.replace("off", "no"), "line 4: unknown release 'no'"),
        (WITH_RELEASE.replace("release", "relase"), "line 1: .* one release column, and has 0"),
        (WITH_RELEASE.replace("release", "release,Release"), "one release column, and has 2"),
        (PLAIN.replace("yes", "no,yes"), "line 4: more values"),
        (PLAIN.replace("vulkan", ""), "line 3: the backend is empty"),
        (PLAIN.splitlines()[0], "no row under its header"),
        ("", "line 1: the header must"),
        (b"PK\x03\x04\x14\x00\x06\x00", "has NUL bytes. .*from a spreadsheet"),
        (PLAIN.encode("utf-16-le"), "has NUL bytes. Save it as UTF-8"),
        ((PLAIN + "# Übersicht").encode("cp1252"), "not UTF-8 text: line 5 has the byte 0xdc"),
    ],
)
def test_a_fault_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(BuildError, match=message):
        read(tmp_path, content)


def test_all_faults_are_reported_at_once(tmp_path):
    with pytest.raises(BuildError, match=r"(?s)line 3: .*line 4: "):
        read(tmp_path, PLAIN.replace("vulkan", "vk").replace("openvino", "ov"))


@given(st.integers(0, len(PLAIN)), st.integers(0, 12), st.binary(max_size=12))
def test_any_damage_gives_rows_or_a_build_error(tmp_path, start, length, noise):
    content = PLAIN.encode()[:start] + noise + PLAIN.encode()[start + length :]
    try:
        outcome = read(tmp_path, content)[0][1]
    except BuildError as error:
        outcome = str(error)
    assert outcome == "cpu" or "natives.csv" in outcome


def test_the_command_prints_json_and_reports_faults_without_a_traceback(tmp_path, capsys):
    path = tmp_path / "mine.csv"
    path.write_text(PLAIN)
    assert main(["matrix", "--json", "--file", str(path)]) == 0
    described = json.loads(capsys.readouterr().out)[1]
    assert [len(described.pop(key)) for key in ("build_id", "recipe_id")] == [64, 64]
    assert described.pop("evidence").keys() == {"level", "stale"}
    assert described == {
        "release": "required",
        "platform": "linux-x86_64",
        "backend": "openvino",
        "kind": "module",
        "optin": True,
        "distribution": "llama-natives-openvino",
        "tag": "py3-none-manylinux_2_28_x86_64",
        "build_host": "linux-x86_64",
        "runner": RECIPES.runners["linux-x86_64"],
        "smoke_runner": RECIPES.runners["linux-x86_64"],
    }
    assert main(["matrix", "--file", str(tmp_path / "absent.csv")]) == 1
    assert "cannot read" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("targets", "target", 'unknown key "target". Did you mean targets'),
        ("priority", "priorty", 'unknown key "priorty". Did you mean priority'),
        ("priority = 130", 'priority = "high"', '"priority" must be a whole number'),
        ('targets = ["ggml-cuda"]', 'targets = "ggml-cuda"', '"targets" must be a list'),
        ('kind = "module"', "kind = module", "not valid TOML.* line 2"),
        ("requirement =", "requires =", 'unknown key "requires"'),
        (">=13,<14", ">=13 <14", "nvidia-cuda-runtime>=13 <14"),
        ('"nvidia/cu13/lib"', '"../lib"', "does not stay inside"),
        ('-archive.zip" = "', '-archive.zip" = "abc', "must be a SHA-256 of 64 digits"),
        ('"https://', '"file://', "is not an https:// or http:// address"),
        ("[windows-x86_64.downloads.cuda13]", "[windows-x86_64.downloads]", "must be a"),
        ("[windows-x86_64]", "[windows-x64]", "Did you mean windows-x86_64"),
    ],
)
def test_a_fault_in_a_recipe_names_its_file(tmp_path, old, new, message):
    path = shutil.copytree(CHECKOUT / "recipes", tmp_path / "recipes") / "backends/cuda13.toml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(BuildError, match=f"(?s)cuda13.toml.*{message}"):
        read_recipes(tmp_path / "recipes")


def test_a_recipe_saved_on_windows_reads_the_same(tmp_path):
    folder = shutil.copytree(CHECKOUT / "recipes", tmp_path / "recipes")
    for path in folder.rglob("*.toml"):
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_recipes(folder).backends == RECIPES.backends


def with_recipes(tmp_path, **texts):
    folder = shutil.copytree(CHECKOUT / "recipes", tmp_path / "recipes")
    for name, text in texts.items():
        (folder / f"backends/{name}.toml").write_text(f'summary = "{name}"\n{text}')
    return read_recipes(folder)


def test_a_recipe_says_only_how_it_differs_from_the_one_that_it_extends(tmp_path):
    recipes = with_recipes(
        tmp_path,
        base='kind = "module"\ntargets = ["ggml-base"]\ntoolchains = ["a"]\nown_paths = ["x"]\n'
        "[cmake]\nKEPT = 1\nCHANGED = 1\n[linux.cmake]\nON_LINUX = 1\n[loader]\npriority = 5",
        middle='extends = "base"\ntoolchains = ["b"]\n[cmake]\nCHANGED = 2',
        last='extends = "middle"\n[linux.cmake]\nON_LINUX = 3\n[loader]\npriority = 6',
    )
    last, linux = recipes.backends["last"], recipes.platforms["linux-x86_64"]
    settings, info = last.on(linux).settings, last.info_on(linux)
    assert settings.cmake == {"KEPT": "1", "CHANGED": "2", "ON_LINUX": "3"}
    assert (settings.toolchains, last.own_paths) == (("a", "b"), ("ggml/src/ggml-base", "x"))
    assert (last.kind, info.library, info.family, info.priority) == (
        "module",
        "ggml-base",
        "base",
        6,
    )
    assert recipes.backends["base"].on(linux).settings.cmake["CHANGED"] == "1"


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"a": 'extends = "vulcan"'}, "a.toml: .* names no recipe: 'vulcan'. Did you mean vulkan"),
        ({"a": 'extends = ["vulkan"]'}, 'a.toml: "extends" must be'),
        ({"a": 'extends = "a"'}, "a.toml: .* circle: a -> a"),
        ({"a": 'extends = "b"', "b": 'extends = "a"'}, "b.toml: .* circle: a -> b -> a"),
        ({"a": 'extends = "b"', "b": "priority = 1"}, 'b.toml: unknown key "priority"'),
    ],
)
def test_a_fault_in_extends_names_the_file_that_has_it(tmp_path, texts, message):
    with pytest.raises(BuildError, match=message):
        with_recipes(tmp_path, **texts)
