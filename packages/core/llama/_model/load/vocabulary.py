"""Text to tokens and back."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable, Iterable, Sequence

from llama import capi
from llama._errors import native_failure
from llama._model.check import arguments
from llama_loader.internal import capture_errors

_TOKENIZER_FAILED = -(2**31)
# A BPE tokenizer may take a few hundred bytes of the thread's stack for each character of a word.
_LONGEST_WORD = 200_000
# Upstream marks some tokens that frame a turn as user-defined, such as gpt-oss's <|start|>, and
# finds those in any text.
_TURN_MARK = re.compile(r"<[|\uff5c].*>|<.*[|\uff5c]>|<(start|end)_of_turn>")
# What C's isspace() accepts.
_SPACE = " \t\n\v\f\r"


class Vocabulary:
    """A model's tokenizer. It is valid for as long as the model is."""

    def __init__(self, name: str, pointer: ctypes._Pointer[capi.llama_vocab]) -> None:
        self._name, self._pointer = name, pointer
        self.size = capi.llama_vocab_n_tokens(pointer)

    def checked(self, name: str, tokens: object) -> list[int]:
        """`tokens` as a list of ids. Upstream throws on one that is out of range."""
        listed = enumerate(arguments.items(name, tokens, "token ids"))
        return [arguments.integer(f"{name}[{n}]", token, 0, self.size - 1) for n, token in listed]

    def tokenize(self, text: str, *, add_special: bool, parse_special: bool) -> list[int]:
        self._check_words(text)
        data = text.encode()
        length = arguments.integer("the text's size in bytes", len(data), 0, 2**30)
        room = length + 8
        with capture_errors() as reasons:
            while True:
                tokens = (capi.llama_token * room)()
                count = capi.llama_tokenize(
                    self._pointer, data, length, tokens, room, add_special, parse_special
                )
                if count >= 0:
                    return tokens[:count]
                if count == _TOKENIZER_FAILED:
                    break
                room = -count
        raise native_failure(
            f"{self._name} cannot tokenize {text[:60]!r}.",
            reasons,
            "remove what its vocabulary cannot encode",
        )

    def tokenize_prompt(self, text: str, *, add_special: bool) -> list[int]:
        """A start or end token that the text spells out is not added a second time."""
        tokens = self.tokenize(text, add_special=add_special, parse_special=True)
        return self._without_doubled_ends(tokens, add_special)

    def tokenize_parts(self, parts: Sequence[str | int], *, add_special: bool) -> list[int]:
        """Like `tokenize_prompt`, for special tokens and the plain texts between them."""
        tokens: list[int] = []
        for index, part in enumerate(parts):
            if isinstance(part, int):
                tokens.append(part)
                continue
            # A special token may swallow the spaces beside it.
            if index and self._has(parts[index - 1], capi.LLAMA_TOKEN_ATTR_RSTRIP):
                part = part.lstrip(_SPACE)
            if index + 1 < len(parts) and self._has(parts[index + 1], capi.LLAMA_TOKEN_ATTR_LSTRIP):
                part = part.rstrip(_SPACE)
            tokens += self._tokenize_as_text(part)
        before, after = self._ends() if add_special else ([], [])
        return self._without_doubled_ends(before + tokens + after, add_special)

    def tokenize_continuation(self, text: str, previous: int) -> list[int]:
        """The tokens of a plain text that follows the token `previous`."""
        tokens = self._tokenize_as_text(text)
        spelt = b"".join(map(self.piece, tokens))
        if spelt != b" " + text.encode() or self.special_spellings([previous]):
            return tokens
        # This tokenizer puts a space before a text. That is right only after a special token.
        line_break, both = self._tokenize_as_text("\n"), self._tokenize_as_text("\n" + text)
        return both[len(line_break) :] if both[: len(line_break)] == line_break else tokens

    def truncated(self, tokens: list[int], size: int) -> list[int]:
        """The first of a text's tokens, and the special one that the model expects at its end."""
        after = self._ends()[1][: size - 1]
        return tokens[: size - len(after)] + after

    def special_spellings(self, tokens: Iterable[int]) -> dict[str, int]:
        """The special ones of `tokens`, by their spelling."""
        always = capi.LLAMA_TOKEN_ATTR_CONTROL | capi.LLAMA_TOKEN_ATTR_UNKNOWN
        marked = (
            t for t in set(tokens) if self._has(t, always | capi.LLAMA_TOKEN_ATTR_USER_DEFINED)
        )
        return {
            spelling: token
            for token in marked
            if (spelling := self.spelling(token))
            and (self._has(token, always) or _TURN_MARK.fullmatch(spelling))
        }

    def _ends(self) -> tuple[list[int], list[int]]:
        """The tokens that the model expects before a text, and after it."""
        around = self.tokenize("", add_special=True, parse_special=False)
        before = int(around[:1] == [capi.llama_vocab_bos(self._pointer)])
        return around[:before], around[before:]

    def _tokenize_as_text(self, text: str) -> list[int]:
        tokens = self.tokenize(text, add_special=False, parse_special=False)
        spellings = [each for each in self.special_spellings(tokens) if each[1:] and each in text]
        if not spellings:
            return tokens
        # The tokenizer cannot find a spelling that is cut after its first character.
        cuts = "|".join(f"(?<={re.escape(each[0])})(?={re.escape(each[1:])})" for each in spellings)
        return [token for piece in re.split(cuts, text) for token in self._tokenize_as_text(piece)]

    def _has(self, part: str | int, attributes: int) -> bool:
        return isinstance(part, int) and bool(
            capi.llama_vocab_get_attr(self._pointer, part) & attributes
        )

    def _without_doubled_ends(self, tokens: list[int], add_special: bool) -> list[int]:
        start, end = capi.llama_vocab_bos(self._pointer), capi.llama_vocab_eos(self._pointer)
        # Without `add_special`, it is a chat template that puts one before the user's text.
        if tokens[:2] == [start, start] and (
            not add_special or capi.llama_vocab_get_add_bos(self._pointer)
        ):
            del tokens[0]
        if (
            tokens[-2:] == [end, end]
            and add_special
            and capi.llama_vocab_get_add_eos(self._pointer)
        ):
            del tokens[-1]
        return tokens

    def _check_words(self, text: str) -> None:
        bpe = capi.llama_vocab_type(self._pointer) == capi.LLAMA_VOCAB_TYPE_BPE
        if bpe and len(text) > _LONGEST_WORD:
            for word in re.finditer(r"\s+|\S+", text):
                if word.end() - word.start() > _LONGEST_WORD:
                    raise ValueError(
                        f"the text has a word or a gap of more than {_LONGEST_WORD} characters, "
                        f"at {word.start()}.\n  fix: cut it into shorter ones"
                    )

    def detokenize(self, tokens: Sequence[int], *, special: bool) -> bytes:
        array = (capi.llama_token * len(tokens))(*tokens)
        return _filled(
            lambda buffer: capi.llama_detokenize(
                self._pointer, array, len(array), buffer, len(buffer), False, special
            )
        )

    def piece(self, token: int, *, special: bool = False) -> bytes:
        """What `token` adds to a text: it may be a part of a character."""
        return _filled(
            lambda buffer: capi.llama_token_to_piece(
                self._pointer, token, buffer, len(buffer), 0, special
            )
        )

    def spelling(self, token: int) -> str:
        """How a special token is written, such as `<s>`."""
        return self.piece(token, special=True).decode(errors="replace")

    def ends_generation(self, token: int) -> bool:
        return capi.llama_vocab_is_eog(self._pointer, token)

    def suppressed(self) -> list[int]:
        """The tokens that the model's makers say must never be sampled."""
        count = ctypes.c_int32()
        tokens = capi.llama_vocab_get_suppress_tokens(self._pointer, count)
        return [token for token in tokens[: count.value] if 0 <= token < self.size]

    def grammar_sampler(self, grammar: str, root: str) -> ctypes._Pointer[capi.llama_sampler]:
        """Null if upstream refuses the grammar. The caller frees it."""
        return capi.llama_sampler_init_grammar(self._pointer, grammar.encode(), root.encode())

    def template_variables(self) -> dict[str, str]:
        """The special tokens that chat templates refer to by name."""
        tokens = {
            "bos_token": capi.llama_vocab_bos(self._pointer),
            "eos_token": capi.llama_vocab_eos(self._pointer),
            "sep_token": capi.llama_vocab_sep(self._pointer),
            "pad_token": capi.llama_vocab_pad(self._pointer),
        }
        return {
            name: self.spelling(token) for name, token in tokens.items() if 0 <= token < self.size
        }


def _filled(write: Callable[[ctypes.Array[ctypes.c_char]], int]) -> bytes:
    """The output of a function that returns its length, negated if the buffer was too short."""
    buffer = ctypes.create_string_buffer(256)
    while (length := write(buffer)) < 0:
        buffer = ctypes.create_string_buffer(-length)
    return buffer.raw[:length]
