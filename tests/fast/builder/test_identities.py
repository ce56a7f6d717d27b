"""What changes a row's build_id, its recipe_id and its cached wheel, and what leaves them alone."""

import json
import re
from dataclasses import replace

import pytest

from llama_build.job import Options, plan_job
from llama_build.matrix.load import load_matrix
from llama_build.project import Project
from llama_build.source.changes import Change, is_input, owners
from llama_build.source.patches import Patch, read_patch
from llama_build.source.prepare import prepare_source
from llama_build.wheel import compile
from support.checkouts import Checkout
from support.environments import CHECKOUT, run
from support.toy_backend import WHEEL, toy_checkout

MATRIX = load_matrix(Project(CHECKOUT))
RECIPES = MATRIX.recipes
ROWS = {row.backend.name: row for row in MATRIX.select([], "linux-x86_64")}
KERNEL = "ggml/src/ggml-cpu/vec.cpp"
INTERFACE = "ggml/src/ggml-backend-impl.h"


@pytest.fixture(scope="module")
def source():
    return prepare_source(RECIPES)


def ids(matrix, source, key):
    rows = matrix.select([], "linux-x86_64")
    return {row.backend.name: getattr(plan_job(matrix, row, source), key) for row in rows}


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def comment_patch(tree, path):
    """A patch that puts a comment at the top of the file."""
    first = (tree / path).read_text().partition("\n")[0]
    return f"--- a/{path}\n+++ b/{path}\n@@ -1 +1,2 @@\n+// patched\n {first}\n"


@pytest.mark.parametrize(
    ("paths", "backends"),
    [
        ([KERNEL], {"cpu"}),
        (["src/llama-vocab.cpp", "tools/server/server.cpp"], {"cpu"}),
        (["conversion/bert.py", "gguf-py/gguf/vocab.py", "convert_hf_to_gguf.py"], {"cpu"}),
        (["ggml/src/ggml-vulkan/ggml-vulkan.cpp"], {"vulkan"}),
        (["ggml/src/ggml-cuda/mmq.cu"], {"cuda12", "cuda13", "rocm"}),
        (["ggml/src/ggml-hip/CMakeLists.txt", KERNEL], {"rocm", "cpu"}),
        ([INTERFACE], None),
        ([KERNEL, "ggml/src/ggml.c"], None),
        (["ggml/src/ggml-cpu/ggml-cpu-impl.h"], None),
        (["ggml/src/ggml-cpu-extra/new.c"], None),
        ([], None),
    ],
)
def test_the_paths_of_a_patch_decide_whom_it_counts_for(source, paths, backends):
    patched = replace(source, patches=(*source.patches, Patch("new", "hash", tuple(paths))))
    build, recipe = (
        changed(ids(MATRIX, source, key), ids(MATRIX, patched, key))
        for key in ("build_id", "recipe_id")
    )
    assert (build, recipe) == ((set(), backends) if backends else (ROWS.keys(), ROWS.keys()))


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("--- a/x.c\t2020-01-01\r\n+++ b/x.c\t2020-01-02\r\n", ("x.c",)),
        ("--- /dev/null\n+++ new/src/a b.c\n", ("src/a b.c",)),
        ("diff --git a/a.h b/src/a.h\nrename from a.h\nrename to src/a.h\n", ("a.h", "src/a.h")),
        ("--- a/src/../ggml/src/ggml.c\n+++ b/src/../ggml/src/ggml.c\n", ()),
        ('--- a/src/a.c\n+++ b/src/a.c\n--- "a/caf\\303\\251.h"\n+++ "b/caf\\303\\251.h"\n', ()),
    ],
)
def test_the_paths_are_read_from_a_patch_as_tools_write_it(tmp_path, text, paths):
    (tmp_path / "a.patch").write_bytes(text.encode())
    assert read_patch(tmp_path / "a.patch").paths == paths


def test_a_module_is_compiled_without_the_patches_of_the_library_set(source, tmp_path):
    marks = {"src/unicode.cpp": "hook_", "ggml/CMakeLists.txt": "GGML_CPU_VARIANTS"}
    for name, expected in {"cpu": [True, True], "vulkan": [False, True]}.items():
        source.link_tree(RECIPES, ROWS[name].backend, tmp_path / name)
        texts = {path: (tmp_path / name / path).read_text() for path in marks}
        assert [mark in texts[path] for path, mark in marks.items()] == expected
        assert (tmp_path / name / "src/hooks/wordpiece.h").exists() == expected[0]
    shared = [change.name[:4] for change in source.changes if change.is_shared(RECIPES)]
    assert shared == ["0002", "0003"]


@pytest.mark.parametrize(("path", "backends"), [("src/a.h", {"cpu"}), ("ggml/src/a.h", None)])
def test_an_overlay_file_counts_by_its_content_and_its_place(source, path, backends):
    def with_file(name, sha256):
        return replace(source, overlay=(*source.overlay, Change(name, sha256, (name,))))

    for other in (source, with_file(path, "edited"), with_file(f"{path}pp", "hash")):
        build, recipe = (
            changed(ids(MATRIX, with_file(path, "hash"), key), ids(MATRIX, other, key))
            for key in ("build_id", "recipe_id")
        )
        assert (build, recipe) == ((set(), backends) if backends else (ROWS.keys(), ROWS.keys()))


def test_a_kernel_patch_keeps_a_module_and_a_patch_to_the_interface_does_not(tmp_path, source):
    checkout = toy_checkout(tmp_path / "checkout")
    (checkout.root / "natives.csv").write_text(
        "platform,backend,kind,optin\nlinux-x86_64,cpu,library,no\nlinux-x86_64,toy,module,no\n"
    )

    def state():
        built = checkout.llama_build("wheel", "toy", "--out", tmp_path / "out")
        library, module = json.loads(checkout.llama_build("matrix", "--json").stdout)
        assert library["build_id"] == module["build_id"]
        return library, module, (tmp_path / "out" / WHEEL).read_bytes(), built.stderr

    library, module, wheel, _ = state()
    record = {
        "level": "built",
        "toolchain": [],
        **{k: module[k] for k in ("build_id", "recipe_id")},
    }
    (checkout.root / "docs/evidence/linux-x86_64.toy.json").write_text(json.dumps(record))

    checkout.append("recipes/patches/9998-kernel.patch", comment_patch(source.tree, KERNEL))
    new_library, new_module, new_wheel, log = state()
    assert new_library["recipe_id"] != library["recipe_id"]
    assert new_module == module | {"evidence": {"level": "built", "stale": False}}
    assert new_wheel == wheel
    assert not re.search("compiling|repairing", log)

    checkout.append("recipes/patches/9999-interface.patch", comment_patch(source.tree, INTERFACE))
    _, new_module, new_wheel, _ = state()
    assert new_module["build_id"] != module["build_id"]
    assert new_module["evidence"] == {"level": "built", "stale": True}
    assert new_wheel != wheel


@pytest.mark.parametrize(
    ("file", "text", "backends"),
    [
        ("recipes/backends/vulkan.toml", "\n[linux.cmake]\nGGML_LTO = true\n", {"vulkan"}),
        ("recipes/backends/vulkan.toml", "\n# a comment\n", set()),
        ("recipes/toolchains/glslc-linux-64.lock", f"\nzz==1 {'0' * 64}\n", {"vulkan"}),
        ("packages/natives/probe.cpp", "\n", {"cpu"}),
        ("packages/natives/CMakeLists.txt", "\n", ROWS.keys()),
    ],
)
def test_recipe_id_follows_the_rows_own_inputs(tmp_path, source, file, text, backends):
    Checkout(tmp_path).append(file, text)
    edited = load_matrix(Project(tmp_path))
    assert changed(ids(MATRIX, source, "recipe_id"), ids(edited, source, "recipe_id")) == backends
    assert ids(MATRIX, source, "build_id") == ids(edited, source, "build_id")


def test_narrowing_and_the_machines_sdks_leave_recipe_id_alone(source, monkeypatch, tmp_path):
    for name, options in {"cpu": {"host_only": True}, "cuda13": {"architectures": ("90",)}}.items():
        whole = plan_job(MATRIX, ROWS[name], source)
        narrowed = plan_job(MATRIX, ROWS[name], source, Options(**options, local_version="a"))
        assert narrowed.recipe_id == whole.recipe_id
        assert compile.compile_key(narrowed) != compile.compile_key(whole)
    before = [plan_job(MATRIX, row, source) for row in MATRIX.rows]
    for sdk in (sdk for job in before for sdk in job.settings.sdks.values()):
        monkeypatch.setenv(sdk.variable, str(tmp_path))
    after = [plan_job(MATRIX, row, source) for row in MATRIX.rows]
    assert [job.recipe_id for job in after] == [job.recipe_id for job in before]


def test_a_change_to_how_the_project_is_rendered_compiles_again(source, monkeypatch, tmp_path):
    job = plan_job(MATRIX, ROWS["vulkan"], source)
    before = compile.compile_key(job)
    Checkout(tmp_path).edit("build/llama_build/wheel/compile.py", '"ZIG_LOCAL', '"ZIG_OTHER')
    monkeypatch.setattr(compile, "__file__", str(tmp_path / "build/llama_build/wheel/compile.py"))
    assert compile.compile_key(job) != before


def inputs_of_ggml_base(tree):
    """What the compiler reads for the sources that upstream's CMake gives the target."""
    folder = tree / "ggml/src"
    listed = re.search(
        r"add_library\(ggml-base\s(.*?)\)", (folder / "CMakeLists.txt").read_text(), re.S
    )
    sources = [name for name in listed[1].split() if name.endswith((".c", ".cpp"))]
    rules = run("cc", "-MM", "-MG", "-I.", "-I../include", *sources, cwd=folder).stdout
    return {(folder / word).resolve() for word in rules.split() if (folder / word).is_file()}


def inputs_of_module(tree, backend):
    """Its folders and all that they include, under any condition: most need a vendor's compiler."""
    pending = [path for folder in backend.own_paths for path in (tree / folder).rglob("*.*")]
    for target in backend.common.targets:
        folder = tree / "ggml/src" / target
        for pattern in re.findall(r'"(\.\./[^"$]+)"', (folder / "CMakeLists.txt").read_text()):
            pending += folder.glob(pattern)
    found = set()
    while pending:
        if (path := pending.pop().resolve()) not in found and path.is_file():
            found.add(path)
            for name in re.findall(rb'#\s*include\s*["<]([^">\n]+)', path.read_bytes()):
                places = (path.parent, tree / "ggml/src", tree / "ggml/include")
                pending += (place / name.decode() for place in places)
    return found


def test_ggml_base_reads_no_path_that_a_backend_calls_its_own(upstream_source):
    inputs = [
        p.relative_to(upstream_source).as_posix() for p in inputs_of_ggml_base(upstream_source)
    ]
    assert INTERFACE in inputs
    assert [path for path in inputs if owners(RECIPES, path)] == []
    careless = replace(RECIPES, upstream=replace(RECIPES.upstream, shared_paths=()))
    assert [path for path in inputs if owners(careless, path)] == [*RECIPES.upstream.shared_paths]


@pytest.mark.parametrize("name", [n for n, b in RECIPES.backends.items() if b.kind == "module"])
def test_a_module_reads_no_path_that_only_others_call_their_own(upstream_source, name):
    backend = RECIPES.backends[name]
    found = inputs_of_module(upstream_source, backend)
    inputs = [path.relative_to(upstream_source).as_posix() for path in found]
    assert INTERFACE in inputs
    assert [path for path in inputs if not is_input(RECIPES, backend, path)] == []
