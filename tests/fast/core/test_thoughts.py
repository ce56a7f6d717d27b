"""Thoughts are found wherever the pieces of a reply are cut."""

import pytest

from llama._model.generate.thoughts import Thoughts

ANALYSIS, FINAL = "<|channel|>analysis<|message|>", "<|channel|>final<|message|>"


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("template", "prompt", "reply", "thoughts", "answer"),
    [
        ("<think>", "", "\n<think>\nHm.\n</think>\n\nNo </think>.", "Hm.", "No </think>."),
        ("<think>", "<think>\n", "Hm.</think>No.", "Hm.", "No."),
        ("</think>", "", "<think>\n\n</think>No.", None, "No."),
        ("<think>", "", "<think>Hm.</thi", "Hm.</thi", ""),
        ("<think>", "<think></think>", " <th> <think>", None, " <th> <think>"),
        ("<think>", "", "<thi", None, "<thi"),
        ("no tags", "", "<think>a</think>b", None, "<think>a</think>b"),
        (ANALYSIS, "", f"{ANALYSIS}Hm.<|end|><|start|>assistant{FINAL}No.", "Hm.", "No."),
        (ANALYSIS, "", f"{FINAL}No.", None, "No."),
    ],
)
def test_a_reply_is_parted(size, template, prompt, reply, thoughts, answer):
    found = Thoughts(template, prompt)
    pieces = (reply[n : n + size] for n in range(0, len(reply), size))
    text = "".join(map(found.add, pieces)) + found.add("", is_last=True)
    assert (text, found.text) == (answer, thoughts)


def test_an_answer_without_thoughts_is_not_held_back():
    assert Thoughts("<think>").add("No") == "No"
