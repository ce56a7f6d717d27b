"""No grammar blocks the server or ends a process."""

import pytest

from llama import capi
from support.grammars import DICE, IDS, allows, matching, vocabulary_of

AMBIGUOUS = 'root ::= x\nx ::= "a" x "b" | "a" x "c" | "a" x "d"'


def lines(rule, count):
    return "".join(rule.format(this=f"r{i}", next=f"r{i + 1}") + "\n" for i in range(count))


def triggered_by(*patterns):
    triggers = [{"type": 2, "value": pattern} for pattern in patterns]
    return {"grammar": 'root ::= "!" [0-9]', "grammar_lazy": True, "grammar_triggers": triggers}


HOSTILE = {
    "alternatives that overlap": {"grammar": AMBIGUOUS},
    "many ways to start": {
        "grammar": "root ::= r0\n" + lines('{this} ::= {next} "a" | {next} "b"', 60) + 'r60 ::= "c"'
    },
    "many ways to be empty": {
        "grammar": "root ::= r0\n" + lines("{this} ::= | {next} {next}", 60) + 'r60 ::= | "c"'
    },
    "hidden left recursion": {"grammar": 'root ::= b root "y" | "x"\nb ::= c\nc ::= ""'},
    "later left recursion": {"grammar": 'root ::= "x" a\na ::= b a "y" | "x"\nb ::= c\nc ::= ""'},
    "a long text, repeated": {"grammar": f'root ::= "{"a" * 200_000}"{{2000}}'},
    "many repeats": {"grammar": "root ::= " + '"a"{0,2000} ' * 20_000},
    "one rule as every choice": {"grammar": f'root ::= {"a|" * 50_000}a\na ::= "{"a" * 50_000}"'},
    "no root": {"grammar": "a ::= root{0}"},
    "no token that fits": {"grammar": r'root ::= "a" [\U00200000]'},
    "nested trigger": triggered_by("(" * 30_000 + "a" + ")" * 30_000),
    "long trigger": triggered_by("a" * 200_000),
    "repeated trigger": triggered_by("(?:(?:){300}){300}x"),
    "many triggers": triggered_by(*(f"{n}a{{999}}" for n in range(1000))),
    "malformed trigger": triggered_by("("),
    "backtracking trigger": triggered_by("(a*)*(a*)*b"),
    "trigger that backtracks in place": triggered_by("(|){40}b"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_grammar_is_refused_and_the_slot_is_free(post, name):
    only_a = {"prompt": "a", "logit_bias": [[IDS["a"], 50]]}
    status, body = post("/completion", **only_a, n_predict=60, **HOSTILE[name])
    assert status == 400, body
    assert "grammar" in body["error"]["message"]
    assert post("/completion", **only_a, n_predict=3)[1]["content"] == "aaa"


def test_a_trigger_wakes_its_grammar_at_its_first_group(post):
    request = triggered_by(r"^[\s\S]*?(!)$") | DICE
    request["logit_bias"] = [[IDS[s], 20] for s in "ab!"] + [[IDS["</s>"], 10]]
    _, body = post("/completion", prompt="a", n_predict=200, seed=1, **request)
    free, constrained = body["content"].split("!")
    assert set(free) <= set("ab")
    assert constrained in set("0123456789")


@pytest.mark.parametrize(
    ("grammar", "spellings", "reason"),
    [
        (AMBIGUOUS, "a" * 30, b"steps"),
        ('root ::= "a"', "b", b"fit"),
        ('root ::= "a"', ["</s>"], b"ends"),
    ],
)
def test_in_the_c_api_a_failed_grammar_ends_the_text_and_says_why(dice, grammar, spellings, reason):
    with vocabulary_of(dice) as vocabulary:
        sampler = capi.llama_sampler_init_grammar(vocabulary, grammar.encode(), b"root")
        for spelling in spellings:
            capi.llama_sampler_accept(sampler, IDS[spelling])
        assert reason in capi.llama_sampler_name(sampler)
        assert [s for s, token in IDS.items() if allows(sampler, token)] == ["</s>"]
        capi.llama_sampler_reset(sampler)
        assert capi.llama_sampler_name(sampler) == b"grammar"
        assert allows(sampler, IDS["a"])
        capi.llama_sampler_free(sampler)


@pytest.mark.parametrize(
    ("grammar", "good", "bad"),
    [
        ('root ::= "(" root ")" root | ""', ["", "(())()"], ["(", "())"]),
        ("root ::= [^é]{1,2}", ["è", "🦙한"], ["é", "", "aaa"]),
        ("root ::= .*", ["é"], [b"\xc3", b"\xe0\x83\xa9", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"]),
        (
            f"root ::= <[{IDS['<0x61>']}]> [a-c] !<[{IDS['<0x64>']}]>",
            ["abc", "aba"],
            ["aac", "abd"],
        ),
    ],
)
def test_a_grammar_matches_its_texts_and_only_valid_utf8(dice, grammar, good, bad):
    with vocabulary_of(dice) as vocabulary:
        assert matching(vocabulary, grammar, good + bad) == good
