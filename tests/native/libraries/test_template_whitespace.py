"""The server's templates treat whitespace as jinja2 does."""

import sys

import jinja2

from support import tiny_models as tiny
from support.tool_runs import served

WHITESPACE = "".join(filter(str.isspace, map(chr, range(sys.maxunicode + 1))))
EXPRESSIONS = [
    "text | trim",
    "text.strip()",
    "text.lstrip()",
    "text.rstrip()",
    "text.strip(none)",
    "text.strip('«»\xa0')",
    "text | trim('é')",
    "(' ' + text + '\u3000') | trim",
    "text.split() | join('|')",
    "text.rsplit() | join('|')",
    "text.split(none, 1) | join('|')",
    "text.rsplit(none, 1) | join('|')",
    "text.split(' ') | join('|')",
]
TEMPLATE = (
    "{% for message in messages %}{% set text = message.content %}"
    + "".join(f"[{{{{ {expression} }}}}]" for expression in EXPRESSIONS)
    + "{% endfor %}a\xa0 {{- 'b' -}} \u2003c"
)
# The last ones share bytes with whitespace or with the characters to strip, and must stay whole.
TEXTS = [f"{WHITESPACE}a{WHITESPACE}b c{WHITESPACE}", "\xa0", "«a»", "\u200ba\ufeff", "àÅ", "©è«éë"]


def test_trim_strip_and_split_are_jinja2s(tmp_path):
    with served(tiny.decoder(chat_template=TEMPLATE).write(tmp_path / "model.gguf")) as post:
        for text in TEXTS:
            messages = [{"role": "user", "content": text}]
            expected = jinja2.Template(TEMPLATE).render(messages=messages)
            assert post("/apply-template", messages=messages)[1]["prompt"] == expected
