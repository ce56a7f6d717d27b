"""The token that the tools get, beside the one that huggingface_hub sends."""

import os
import sys

import pytest

from llama._server.hub_token import find_token, take_token_option
from support.environments import run

STORED = (".cache/huggingface/token", "xdg/huggingface/token", "home/token", "elsewhere")
# In one process, since huggingface_hub takes long to import.
THEIRS = """
import importlib, os, sys
from huggingface_hub import constants
from huggingface_hub.utils import build_hf_headers
for case in eval(sys.argv[1]):
    os.environ.update(case)
    importlib.reload(constants)
    print(build_hf_headers().get("authorization", "").removeprefix("Bearer "))
    for name in case:
        del os.environ[name]
"""
CASES = [
    ({}, "token-of-.cache"),
    ({"XDG_CACHE_HOME": "~/xdg"}, "token-of-xdg"),
    ({"HF_HOME": "$HOME/home", "XDG_CACHE_HOME": "~/xdg"}, "token-of-home"),
    ({"HF_TOKEN_PATH": "~/elsewhere", "HF_HOME": "~/home"}, "token-of-elsewhere"),
    ({"HF_HOME": "~/absent"}, ""),
    ({"HF_TOKEN": " a.b_c\r\n", "HUGGING_FACE_HUB_TOKEN": "old"}, "a.b_c"),
    ({"HF_TOKEN": "", "HUGGING_FACE_HUB_TOKEN": "old"}, "old"),
    ({"HF_TOKEN": " "}, "token-of-.cache"),
    ({"HF_ENDPOINT": "https://mirror.invalid"}, "token-of-.cache"),
    ({"HF_TOKEN": "given", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "yes"}, ""),
    ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": "0"}, "token-of-.cache"),
]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "XDG_", "MODEL_ENDPOINT")):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in STORED:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(f"token-of-{name.partition('/')[0]}\r\n".encode())


def test_it_is_the_token_that_huggingface_hub_sends():
    cases, expected = map(list, zip(*CASES, strict=True))
    assert [find_token(case, downloads=False) for case in cases] == expected
    theirs = run(sys.executable, "-c", THEIRS, repr(cases), env={"HF_HUB_OFFLINE": 1})
    assert theirs.stdout.splitlines() == expected


def test_another_site_than_the_hub_gets_none():
    other = {"HF_TOKEN": "given", "MODEL_ENDPOINT": "https://other.invalid/"}
    assert find_token(other, downloads=True) == ""
    assert find_token(other | {"HF_ENDPOINT": "https://other.invalid"}, downloads=False) == "given"


@pytest.mark.parametrize(
    ("content", "token"), [(b"\xef\xbb\xbfa\r\n", "a"), (b"\xff\xfe", ""), (b"a\0b", "")]
)
def test_an_odd_token_file_stops_no_tool(tmp_path, content, token):
    (tmp_path / STORED[0]).write_bytes(content)
    assert find_token({}, downloads=False) == token


def test_the_option_leaves_the_command_line():
    assert take_token_option(["-hft", "a", "-m", "x", "--hf-token", "b"]) == (["-m", "x"], "b")
    assert take_token_option(["--hf-token"]) == (["--hf-token"], None)
