"""What the probe computes on a device and on the CPU: a block of a transformer, or two products.

Backends choose kernels by types, shapes and layouts, so the block is built as llama.cpp builds a
Llama's. A driver may take seconds to compile each kernel, so the block needs few: it has no
normalization, and a batch has one quantized type. Only child.py imports this.
"""

from __future__ import annotations

import ctypes
import math
import random
import struct
from collections.abc import Callable
from ctypes import c_bool, c_float, c_int, c_int64, c_size_t, c_void_p
from functools import cache, partial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# enum ggml_type and enum ggml_prec
TYPE_F32, TYPE_F16, TYPE_Q4_0, TYPE_Q8_0, TYPE_Q4_K, TYPE_Q6_K = 0, 1, 2, 8, 12, 14
TYPE_I32, TYPE_I64, PREC_F32, PREC_BF16 = 26, 27, 10, 15

# Both limit the squared error over the squared values. The first is what upstream's
# test-backend-ops allows one operation, for 16-bit sums and quantized activations. The block chains
# nine such operations, and a broken kernel is wrong by about 1.
_PRODUCT_TOLERANCE, _BLOCK_TOLERANCE = 5e-4, 2e-2

# A batch of floats reaches the vendor's BLAS; one quantized column reaches ggml's own kernels.
# packages/natives/probe.cpp has the same, for programs without a Python.
_PRODUCTS = ((TYPE_F32, 32), (TYPE_Q8_0, 1))
# A batch and a single token reach different kernels. For each, the types of the weights: queries,
# keys, values, attention's output, gate and up, down.
_WEIGHTS = {
    32: (TYPE_Q4_K, TYPE_Q4_K, TYPE_Q4_K, TYPE_Q4_K, TYPE_Q4_K, TYPE_F16),
    1: (TYPE_Q4_K, TYPE_Q4_K, TYPE_Q6_K, TYPE_Q8_0, TYPE_Q4_0, TYPE_Q6_K),
}
_WIDTH, _HEAD_WIDTH, _HEADS, _KEY_HEADS = 256, 64, 8, 2
_QUERY_WIDTH, _KEY_WIDTH = _HEADS * _HEAD_WIDTH, _KEY_HEADS * _HEAD_WIDTH
# In tokens: the cache, the part of it that attention reads, and what it holds already.
_CACHE, _WINDOW, _PAST = 512, 256, 8
_CONTEXT_BYTES, _HALF = 1 << 20, 2
_NOISE_PERIOD = 8191


def examine(
    call: Callable[..., Any], backend: c_void_p, cpu: c_void_p, with_transformer: bool
) -> str:
    """The probe's word for `backend`. `call` takes a function's name, result type and arguments.

    A graph that the backend does not support is no fault: llama.cpp gives such work to the CPU.
    """

    def compare(build: Callable[[_Graph], list[c_void_p]], tolerance: float) -> str:
        results = []
        for each in (backend, cpu):
            graph = _Graph(call, backend)
            if isinstance(result := graph.compute(each, build(graph)), str):
                return result
            results.append(result)
        agrees = all(  # False for a NaN
            math.dist(actual, expected) <= math.sqrt(tolerance) * math.hypot(*expected)
            for actual, expected in zip(*results, strict=True)
        )
        return "ok" if agrees else "wrong"

    plain, flash = (
        {
            compare(partial(_block, tokens, is_flash), _BLOCK_TOLERANCE)
            for tokens in (_WEIGHTS if with_transformer else ())
        }
        for is_flash in (False, True)
    )
    if "wrong" in plain and "wrong" in flash:
        return "wrong-transformer"
    if "wrong" in plain | flash:
        return "wrong-with-flash" if "wrong" in flash else "wrong-without-flash"
    words = (plain | flash) - {"unsupported"} or {
        compare(partial(_product, *product), _PRODUCT_TOLERANCE) for product in _PRODUCTS
    }
    return next(word for word in ("wrong", "unavailable", "ok", "unsupported") if word in words)


def _product(kind: int, columns: int, graph: _Graph) -> list[c_void_p]:
    weights, batch = graph.random(kind, _WIDTH, 32), graph.random(TYPE_F32, _WIDTH, columns)
    product = graph.op("mul_mat", weights, batch)
    for tensor, name in ((weights, b"weights"), (batch, b"input"), (product, b"product")):
        graph.call("ggml_set_name", c_void_p, tensor, name)
    return [product]


def _block(tokens: int, is_flash: bool, graph: _Graph) -> list[c_void_p]:
    """Returns attention's result too, since it is a small part of what follows."""
    query, key, value, output, inner, down = _WEIGHTS[tokens]
    op, project = graph.op, graph.project
    places = range(_PAST, _PAST + tokens)
    positions = graph.tensor(TYPE_I32, tokens, 1, struct.pack(f"{tokens}i", *places))
    state = graph.random(TYPE_F32, _WIDTH, tokens)

    def rotated(kind: int, heads: int) -> c_void_p:
        vectors = project(state, kind, _WIDTH, heads * _HEAD_WIDTH)
        vectors = graph.reshape(vectors, _HEAD_WIDTH, heads, tokens)
        return op("rope", vectors, positions, _HEAD_WIDTH, 0)

    queries, keys = rotated(query, _HEADS), rotated(key, _KEY_HEADS)
    values = project(state, value, _WIDTH, _KEY_WIDTH)
    mixed = _attention(graph, queries, keys, values, places, is_flash)
    attended = project(graph.reshape(mixed, _QUERY_WIDTH, tokens), output, _QUERY_WIDTH)
    state = op("add", attended, state)
    gated = op("swiglu_split", project(state, inner), project(state, inner))
    results = [mixed, attended, project(gated, down)]
    for tensor in results:
        # A backend that fuses operations does not store what lies between them.
        graph.call("ggml_set_output", None, tensor)
    return results


def _attention(
    graph: _Graph,
    queries: c_void_p,
    keys: c_void_p,
    values: c_void_p,
    places: range,
    is_flash: bool,
) -> c_void_p:
    op, tokens = graph.op, len(places)

    def by_head(vectors: c_void_p) -> c_void_p:
        return op("permute", vectors, 0, 2, 1, 3)

    def cached(new: c_void_p, is_transposed: bool) -> c_void_p:
        """Write into a cache, and view its window. A transposed one is written value by value."""
        width, shape, strides = _KEY_WIDTH, (_HEAD_WIDTH, _WINDOW), (_HEAD_WIDTH, _KEY_WIDTH)
        rows = [*places]
        if is_transposed:
            width, shape, strides = 1, (_WINDOW, _HEAD_WIDTH), (_HEAD_WIDTH * _CACHE, _CACHE)
            rows = [place + _CACHE * index for place in places for index in range(_KEY_WIDTH)]
        old = graph.random(TYPE_F16, _KEY_WIDTH, _CACHE)
        whole = op(
            "set_rows",
            graph.reshape(old, width, _KEY_WIDTH * _CACHE // width),
            graph.reshape(new, width, len(rows)),
            graph.tensor(TYPE_I64, len(rows), 1, struct.pack(f"{len(rows)}q", *rows)),
        )
        counts = map(c_int64, (shape[0], _KEY_HEADS, shape[1]))
        steps = (c_size_t(_HALF * stride) for stride in strides)
        return by_head(op("view_3d", whole, *counts, *steps, c_size_t(0)))

    queries, keys, values = by_head(queries), cached(keys, False), cached(values, not is_flash)
    seen, unseen = (struct.pack("e" if is_flash else "f", value) for value in (0, -math.inf))
    causal = b"".join(seen * (place + 1) + unseen * (_WINDOW - place - 1) for place in places)
    mask = graph.tensor(TYPE_F16 if is_flash else TYPE_F32, _WINDOW, tokens, causal)
    scale, none = c_float(_HEAD_WIDTH**-0.5), c_float(0)
    if is_flash:
        mixed = op("flash_attn_ext", queries, keys, values, mask, scale, none, none)
        graph.call("ggml_prec_set_acc", c_bool, mixed, PREC_F32)
        return mixed
    scores = op("mul_mat", keys, queries)
    graph.call("ggml_prec_set_acc", c_bool, scores, PREC_BF16)
    shares = op("soft_max_ext", scores, mask, scale, none)
    return op("cont", by_head(op("mul_mat", values, shares)))


class _InitParams(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool))


class _Graph:
    """Tensors in the types that `device` supports. Nothing is freed: the process soon ends."""

    def __init__(self, call: Callable[..., Any], device: c_void_p) -> None:
        self.call, self._device = call, device
        parameters = _InitParams(_CONTEXT_BYTES, None, True)
        self._context = c_void_p(call("ggml_init", c_void_p, parameters))
        self._contents: list[tuple[c_void_p, bytes]] = []

    def op(self, name: str, *arguments: object) -> c_void_p:
        return c_void_p(self.call(f"ggml_{name}", c_void_p, self._context, *arguments))

    def reshape(self, tensor: c_void_p, *shape: int) -> c_void_p:
        return self.op(f"reshape_{len(shape)}d", tensor, *map(c_int64, shape))

    def tensor(self, kind: int, columns: int, rows: int, data: bytes) -> c_void_p:
        tensor = self.op("new_tensor_2d", kind, c_int64(columns), c_int64(rows))
        self._contents.append((tensor, data))
        return tensor

    def random(self, kind: int, columns: int, rows: int, deviation: float = 1) -> c_void_p:
        """Each tensor has other values, and they are the same in every run."""
        data = _quantized(self.call, kind, columns, rows, deviation, len(self._contents))
        return self.tensor(kind, columns, rows, data)

    def project(
        self, state: c_void_p, kind: int, columns: int = _WIDTH, rows: int = _WIDTH
    ) -> c_void_p:
        """Multiply by random weights, which keep the size of the values."""
        product = self.op("mul_mat", self.random(kind, columns, rows, columns**-0.5), state)
        if kind == TYPE_F32 or self.call("ggml_backend_supports_op", c_bool, self._device, product):
            return product
        self._contents.pop()
        return self.project(state, TYPE_F32, columns, rows)

    def compute(self, backend: c_void_p, outputs: list[c_void_p]) -> list[list[float]] | str:
        """The values of `outputs`, or else "unsupported" or "unavailable"."""
        call, graph = self.call, self.op("new_graph")
        for tensor in outputs:
            call("ggml_build_forward_expand", None, graph, tensor)
        for index in range(call("ggml_graph_n_nodes", c_int, graph)):
            node = c_void_p(call("ggml_graph_node", c_void_p, graph, index))
            if not call("ggml_backend_supports_op", c_bool, backend, node):
                return "unsupported"
        if not self.op("backend_alloc_ctx_tensors", backend):
            return "unavailable"
        for tensor, data in self._contents:
            call("ggml_backend_tensor_set", None, tensor, data, c_size_t(0), c_size_t(len(data)))
        if call("ggml_backend_graph_compute", c_int, backend, graph) != 0:
            return "unavailable"
        results = []
        for tensor in outputs:
            out = (c_float * call("ggml_nelements", c_int64, tensor))()
            size = c_size_t(ctypes.sizeof(out))
            call("ggml_backend_tensor_get", None, tensor, out, c_size_t(0), size)
            results.append(out[:])
        return results


@cache
def _quantized(
    call: Callable[..., Any], kind: int, columns: int, rows: int, deviation: float, number: int
) -> bytes:
    start, count = 1009 * number, columns * rows
    values = _noise(deviation) * ((start + count) // _NOISE_PERIOD + 1)
    size = rows * call("ggml_row_size", c_size_t, kind, c_int64(columns))
    data, shape = ctypes.create_string_buffer(size), map(c_int64, (0, rows, columns))
    call("ggml_quantize_chunk", c_size_t, kind, values[4 * start :], data, *shape, None)
    return data.raw


@cache
def _noise(deviation: float) -> bytes:
    draw, bound = random.Random(0).uniform, deviation * math.sqrt(3)
    return struct.pack(f"{_NOISE_PERIOD}f", *(draw(-bound, bound) for _ in range(_NOISE_PERIOD)))
