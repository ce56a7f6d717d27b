from hypothesis import example, given, settings
from hypothesis import strategies as st

from llama._model.generate.streamed_text import Hidden, StreamedText

seeded = settings(derandomize=True, database=None, deadline=None)


def text_of(chunks, stops=()):
    text, result = StreamedText(stops), ""
    for chunk in chunks:
        if not text.stop:
            result += text.add(chunk)
    return result + text.rest()


@seeded
@given(st.text(), st.integers(1, 5))
@example("aé€😀", 1)
def test_no_cut_splits_a_character(text, size):
    data = text.encode()
    assert text_of(data[n : n + size] for n in range(0, len(data), size)) == text


def test_bad_bytes_are_replaced_and_an_unfinished_end_is_dropped():
    assert text_of([b"a\xff", b"b\xe2\x82"]) == "a\ufffdb"


@seeded
@given(st.lists(st.text("abc", max_size=4)), st.lists(st.text("abc", min_size=1, max_size=4)))
def test_stops_are_found_across_pieces(pieces, stops):
    text = ""
    for piece in pieces:
        text += piece
        if found := [text.index(stop) for stop in stops if stop in text]:
            text = text[: min(found)]
            break
    assert text_of(map(str.encode, pieces), stops) == text


def test_only_a_possible_stop_is_held_back():
    text = StreamedText(["<end>"])
    assert list(map(text.add, [b"a<", b"b<", b"e", b"nd>c"])) == ["a", "<b", "", ""]
    assert (text.stop, text.rest()) == ("<end>", "")


def test_a_hidden_spelling_can_stop_the_text_but_is_never_in_it():
    chunks = [b"a", Hidden("<x>"), b"b", Hidden("<x>"), b"c", b"d"]
    assert text_of(chunks, ["<x>c"]) == "ab"
    assert text_of(chunks, ["<x>!"]) == "abcd"
