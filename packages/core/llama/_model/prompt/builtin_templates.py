"""llama.cpp's built-in chat templates, which a model asks for by a name such as "chatml"."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence

from llama import capi


def builtin_names() -> list[str]:
    names = (ctypes.c_char_p * capi.llama_chat_builtin_templates(None, 0))()
    capi.llama_chat_builtin_templates(names, len(names))
    return [name.decode() for name in names if name]


def render_builtin(name: str, messages: Sequence[Mapping[str, object]]) -> str:
    """The prompt that asks for the assistant's next message. It lacks the start token."""
    chat = (capi.llama_chat_message * len(messages))()
    for entry, message in zip(chat, messages, strict=True):
        entry.role, entry.content = _c_string(message["role"]), _c_string(message["content"])
    size = capi.llama_chat_apply_template(name.encode(), chat, len(chat), True, None, 0)
    prompt = ctypes.create_string_buffer(size)
    capi.llama_chat_apply_template(name.encode(), chat, len(chat), True, prompt, size)
    return prompt.raw.decode(errors="surrogatepass")


def _c_string(text: object) -> bytes:
    if not isinstance(text, str) or "\0" in text:
        raise ValueError("a built-in chat template takes only strings without a NUL character")
    return text.encode(errors="surrogatepass")  # see plain_text.py
