"""`llama cli` exits with 1 when it could not answer."""

from support.tool_runs import run_tool


def test_a_model_that_only_embeds(tiny_encoder):
    for turns in (["--single-turn"], []):
        failed = run_tool("cli", "-m", tiny_encoder, "-p", "a", *turns, status=1)
        assert "Error" in failed.stdout + failed.stderr


def test_a_prompt_that_does_not_fit_and_a_missing_image(tiny_model, tmp_path):
    command = ["cli", "-m", tiny_model, "-c", 256, "-n", 1, "--single-turn", "-p"]
    run_tool(*command, "a")
    assert "exceeds" in run_tool(*command, "1" * 1000, status=1).stdout
    assert "lost.png" in run_tool(*command, "a", "--image", tmp_path / "lost.png", status=1).stdout
