"""What `Server` takes from its surroundings, what it logs, and what `request` gives back."""

import logging

import pytest

import llama

SECRET = "swordfish"
REFUSED = [
    ("/v1/chat/completions", {"messages": [{"content": SECRET}]}),
    ("/v1/chat/completions", {"messages": SECRET}),
    ("/completion", {"prompt": "a", "grammar": f'root ::= "a"\n{SECRET} (\n{{"msg": 1}}\n'}),
    ("/completion", {"prompt": "a", "json_schema": {"type": SECRET}}),
]


@pytest.mark.timeout(60)
@pytest.mark.parametrize("variable", ["HOME", "XDG_CONFIG_HOME"])
def test_the_users_config_file_is_ignored(tiny_model, tmp_path, monkeypatch, variable):
    (folder := tmp_path / ".config/llama.cpp").mkdir(parents=True)
    (folder / "config.ini").write_text("[*]\nchat-template = chatml\nalias = other\n")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv(variable, str(tmp_path if variable == "HOME" else folder.parent))
    with llama.Server(tiny_model, threads=1, context=64) as server:
        properties = server.request("/props")
    assert "<|assistant|>" in properties["chat_template"]
    assert properties["model_alias"] != "other"


def test_a_refused_requests_text_is_not_logged_above_debug(tiny_model, caplog):
    caplog.set_level(logging.INFO, "llama.native.server")
    with llama.Server(tiny_model, threads=1, context=64) as server:
        for path, body in REFUSED:
            with pytest.raises((ValueError, llama.ModelError)):
                server.request(path, body)
    assert "listening on" in caplog.text
    assert SECRET not in caplog.text


def test_a_reply_that_is_not_text_comes_as_bytes(tiny_model, tmp_path):
    files = {"a.png": b"\x89PNG\xff", "b.bin": b"ascii", "c.txt": b"caf\xe9", "d.txt": "é".encode()}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with llama.Server(tiny_model, threads=1, context=64, args=["--path", tmp_path]) as server:
        assert {name: server.request(f"/{name}") for name in files} == files | {"d.txt": "é"}
