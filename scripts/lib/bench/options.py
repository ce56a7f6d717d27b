"""The options of the comparison with other packages. Standard library only."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from lib.bench.tool import positive

DEFAULT_PARTS = ("small", "busy", "large", "long", "batched", "embedding")
# Each is a model, and a type of weights as `llama quantize` names it.
ROWS = (
    "smollm2:Q4_K_M",
    "granite:Q4_K_M",
    "qwen3:Q4_K_M",
    "qwen3:MXFP4_MOE",
    "llama:Q5_K_M",
    "llama:Q3_K_M",
    "llama:IQ4_XS",
    "llama:Q8_0",
)
LONG_ROWS = ("smollm2:Q4_K_M", "llama:Q8_0")


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    result.add_argument("-t", "--threads", type=positive, help="default: that of Model")
    result.add_argument("-r", "--rounds", type=positive, default=9, help="default: 9")
    result.add_argument(
        "--only",
        action="append",
        choices=(*DEFAULT_PARTS, "gpu"),
        help="this part, and any other that is named; default: all but gpu",
    )
    result.add_argument(
        "--baseline",
        metavar="COMMIT",
        help="in small, busy, large, long and batched, also compare with this commit's wheel",
    )
    result.add_argument(
        "--installed",
        action="store_true",
        help="measure the llama of this Python, rather than build the checkout's wheels",
    )
    result.add_argument(
        "--out",
        type=Path,
        default=Path("dist/bench"),
        help="the folder for benchmark.json and benchmark.svg; default: dist/bench",
    )
    ik = result.add_argument_group("against ik_llama.cpp")
    ik.add_argument(
        "--row",
        action="append",
        type=_rows,
        metavar="MODEL:TYPE",
        help="in large and long, this row, and any other that is named. A MODEL or a TYPE alone "
        f"names all its rows: {', '.join(ROWS)}",
    )
    ik.add_argument(
        "--cpu",
        choices=("best", "avx2"),
        help="only with the CPU's best instructions, or only with AVX2; default: with each",
    )
    gpu = result.add_argument_group("the part gpu")
    gpu.add_argument(
        "--backend",
        default="vulkan",
        help="the module to build, such as cuda13-sm90; default: vulkan",
    )
    gpu.add_argument(
        "--upstream",
        type=Path,
        metavar="PROGRAM",
        help="a llama-bench of unpatched llama.cpp; default: compile one",
    )
    gpu.add_argument(
        "--rehearse",
        action="store_true",
        help="try the procedure with tiny models, on a software device too; it measures nothing",
    )
    return result


def parse(description: str | None, arguments: Sequence[str] | None = None) -> argparse.Namespace:
    """`only` and `row` come back as plain lists, with their defaults filled in."""
    reader = parser(description)
    asked = reader.parse_args(arguments)
    named, asked.only = asked.row, list(dict.fromkeys(asked.only or DEFAULT_PARTS))
    asked.row = [row for row in ROWS if not named or any(row in each for each in named)]
    if "gpu" not in asked.only and (asked.upstream or asked.rehearse or asked.backend != "vulkan"):
        reader.error("--backend, --upstream and --rehearse need --only gpu")
    if named and not {"large", "long"} & {*asked.only}:
        reader.error("--row needs the part large or long")
    if "long" in asked.only and "large" not in asked.only and not {*LONG_ROWS} & {*asked.row}:
        reader.error(f"the part long has only the rows {' and '.join(LONG_ROWS)}")
    if asked.baseline and {*asked.only} <= {"embedding", "gpu"}:
        reader.error("--baseline has no bearing on the parts embedding and gpu")
    if asked.upstream and not asked.upstream.is_file():
        reader.error(f"--upstream: {asked.upstream} is not a file")
    return asked


def _rows(name: str) -> list[str]:
    rows = [row for row in ROWS if name.lower() in (row.lower(), *row.lower().split(":"))]
    if not rows:
        raise argparse.ArgumentTypeError(f"there is no row {name!r}. Valid: {', '.join(ROWS)}")
    return rows
