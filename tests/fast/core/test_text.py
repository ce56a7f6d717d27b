from hypothesis import example, given, settings
from hypothesis import strategies as st

from llama._model.generate.streamed_text import Hidden, until_stop, whole_characters

seeded = settings(derandomize=True, database=None, deadline=None)


@seeded
@given(st.text(), st.integers(1, 5))
@example("aé€😀", 1)
def test_no_cut_splits_a_character(text, size):
    data = text.encode()
    pieces = list(whole_characters(data[n : n + size] for n in range(0, len(data), size)))
    assert "".join(pieces) == text
    assert all(pieces)


def test_bad_bytes_are_replaced_and_an_unfinished_end_is_dropped():
    assert list(whole_characters([b"a\xff", b"b\xe2\x82"])) == ["a\ufffd", "b"]


@seeded
@given(st.lists(st.text("abc", max_size=4)), st.lists(st.text("abc", min_size=1, max_size=4)))
def test_stops_are_found_across_pieces(pieces, stops):
    text = ""
    for piece in pieces:
        text += piece
        if found := [text.index(stop) for stop in stops if stop in text]:
            text = text[: min(found)]
            break
    assert "".join(until_stop(pieces, stops)) == text


def test_only_a_possible_stop_is_held_back_and_nothing_is_read_after_one():
    pieces = iter(["a<", "b<", "e", "nd>c", "unread"])
    assert list(until_stop(pieces, ["<end>"])) == ["a", "<b"]
    assert next(pieces) == "unread"


def test_a_hidden_spelling_can_stop_the_text_but_is_never_in_it():
    pieces = ["a", Hidden("<x>"), "b", Hidden("<x>"), "c", "d"]
    assert "".join(until_stop(pieces, ["<x>c"])) == "ab"
    assert "".join(until_stop(pieces, ["<x>!"])) == "abcd"
