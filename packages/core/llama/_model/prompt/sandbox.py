"""Jinja's sandbox, with limits on time and memory, which it does not have by itself.

A child process would be the simpler limit, but frozen and embedded applications cannot start one.
So every step that makes a value is charged to a `Budget`, and the few that can make a huge value
out of small ones are checked beforehand.
"""

from __future__ import annotations

import functools
import re
import string
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

from jinja2 import Template, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from llama._model.prompt.limits import Budget, Exceeded

# No chat template needs these, and their cost is hard to foresee.
_REMOVED_FILTERS = ("pprint", "striptags", "urlize", "wordwrap")
_REMOVED_METHODS = ("encode", "expandtabs", "striptags", "to_bytes", "translate")
# These may compare every character of one text with every character of another, uninterruptibly.
_SEARCHES = ("lstrip", "rfind", "rindex", "rpartition", "rsplit", "rstrip", "strip", "trim")
_LONGEST_SEARCH = 2**32
_NEW_VALUES = (nodes.Compare, nodes.Concat, nodes.Dict, nodes.List)


class BoundedEnvironment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(ImmutableSandboxedEnvironment.default_binop_table)

    def __init__(self, seconds: float, interrupt: Callable[[], None], **options: Any) -> None:
        # The optimizer would compute constant expressions while it compiles.
        super().__init__(optimized=False, **options)
        self._seconds, self._interrupt = seconds, interrupt
        self.new_budget([])
        self.filters = {
            name: self._with_budget("%" if name == "format" else name, function)
            for name, function in self.filters.items()
            if name not in _REMOVED_FILTERS
        }
        self.tests = {name: self._with_budget("", test) for name, test in self.tests.items()}
        # A filter that takes the context is never computed while compiling.
        self.filters["_charge"] = pass_context(lambda _, value: self.budget.charge(value))
        self.filters["_charge_copy"] = pass_context(lambda _, value: self.budget.charge_copy(value))
        self.globals["namespace"] = _Namespace
        del self.globals["lipsum"]

    def new_budget(self, messages: Sequence[object]) -> None:
        """Give the next rendering its own budget."""
        self.budget = Budget(self._seconds, messages, self._interrupt)

    def from_source(self, source: str) -> Template:
        self.new_budget([])
        tree = _Instrument().visit(self.parse(source))
        return self.from_string(tree.set_environment(self))

    def concat(self, parts: Iterable[str]) -> str:
        text: str = self.budget.charge("".join(parts))
        return text

    def getitem(self, obj: Any, argument: Any) -> Any:
        self.budget.check_time()  # filters follow a path of any length through here
        return super().getitem(obj, argument)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return attr not in _REMOVED_METHODS and super().is_safe_attribute(obj, attr, value)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        _check_beforehand(self.budget, operator, left, [right], {})
        return self.budget.charge(super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        method = getattr(function, "__wrapped__", function)  # the sandbox wraps str.format
        name, subject = getattr(method, "__name__", ""), getattr(method, "__self__", None)
        named = {k: v for k, v in kwargs.items() if k not in ("_loop_vars", "_block_vars")}
        self.budget.check_time()
        if name == "join" and isinstance(subject, str) and args:
            args = (list(args[0]), *args[1:])
            _check_beforehand(self.budget, name, args[0], [subject], {})
        elif name == "strftime_now":
            _check_beforehand(self.budget, "%", [*args, *named.values(), ""][0], [], {})
        elif isinstance(subject, str):
            _check_beforehand(self.budget, name, subject, args, named)
        return self.budget.charge(super().call(context, function, *args, **kwargs))

    def _with_budget(self, name: str, function: Any) -> Any:
        # Some take Jinja's state before their subject.
        first = int(hasattr(function, "jinja_pass_arg"))

        @functools.wraps(function)
        def charged(*args: Any, **kwargs: Any) -> Any:
            subject, rest = args[first], args[first + 1 :]
            if name in ("join", "sum") and isinstance(subject, Iterator):
                subject = list(subject)
            _check_beforehand(self.budget, name, subject, rest, kwargs)
            return self.budget.charge(function(*args[:first], subject, *rest, **kwargs))

        return charged


class _Namespace(Namespace):
    """It can change after it was weighed, so it does not print what it holds."""

    def __repr__(self) -> str:
        return "<Namespace>"


class _Instrument(NodeTransformer):
    """Charges for the steps of a template that the environment has no hook for."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        super().generic_visit(node)
        if isinstance(node, nodes.Output | nodes.Concat):
            node.nodes = [_filtered("_charge_copy", each) for each in node.nodes]
        if isinstance(node, nodes.For):
            node.body.insert(0, nodes.ExprStmt(_filtered("_charge", nodes.Const(None))))
            node.test = node.test and _filtered("_charge", node.test)
        if (
            isinstance(node, _NEW_VALUES)
            or (isinstance(node, nodes.Tuple) and node.ctx == "load")
            or (isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice))
        ):
            return _filtered("_charge", node)
        return node


def _filtered(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno or 1)


def _check_beforehand(
    budget: Budget, name: str, subject: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> None:
    """Refuse an operator, filter or method whose result may dwarf what it is given."""
    given = (*args, *kwargs.values())
    number = max((abs(each) for each in given if isinstance(each, int)), default=0)
    longest = max((len(each) for each in given if isinstance(each, str)), default=0)
    length = len(subject) if isinstance(subject, Sized) else 0
    if name == "*":
        if isinstance(subject, int) and isinstance(args[0], Sized):
            number, length = subject, len(args[0])
        budget.reserve(length * number)
    elif name == "**" and isinstance(subject, int):
        budget.reserve_bits((subject.bit_length() - 1) * number)
    elif name == "round":
        budget.reserve_bits(number)
    elif name in ("batch", "center", "ljust", "rjust", "slice", "zfill"):
        budget.reserve(number)
    elif name == "indent":
        budget.reserve((len(str(subject).splitlines()) + 1) * max(number, longest))
    elif name == "join":
        budget.reserve(length * max((len(str(each)) for each in given), default=0))
    elif name == "sum" and any(isinstance(each, list | tuple) for each in given):
        budget.reserve(length * budget.weigh((subject, *given)) // 1000)
    elif name == "replace":
        named = dict(zip(("old", "new"), args, strict=False)) | dict(kwargs)
        budget.reserve(str(subject).count(str(named.get("old"))) * len(str(named.get("new"))))
    elif name in ("format", "format_map"):
        fields = [spec for _, _, spec, _ in string.Formatter().parse(subject) if spec is not None]
        _check_fields(budget, fields, given)
    elif name == "%" and not isinstance(subject, int | float):
        _check_fields(budget, re.findall(r"[%)]([-+ #_^*.\d]*)", str(subject)), given)
    elif name in _SEARCHES and len(str(subject)) * longest > _LONGEST_SEARCH:
        raise Exceeded("it searches one huge text for another")


def _check_fields(budget: Budget, specs: Sequence[str], values: tuple[Any, ...]) -> None:
    if any("*" in spec or "{" in spec for spec in specs):
        raise Exceeded("it computes the width of a field")
    widths = sum(int(digits) for spec in specs for digits in re.findall(r"\d+", spec))
    budget.reserve(widths + len(specs) * budget.weigh(values))
