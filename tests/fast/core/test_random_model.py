import hashlib

import gguf
import numpy as np
import pytest

from llama._synthetic import random_model
from llama._synthetic.gguf_writer import Q8_0, Number, write_gguf


def test_the_pytest_fixtures_model_is_the_released_one(tmp_path):
    data = random_model.decoder().write(tmp_path / "tiny.gguf").read_bytes()
    released = "c3a96fe74cf6b05c2f14037edb6092d269352149c1ebcf0696c4d205aba6dbd0"
    assert hashlib.sha256(data).hexdigest() == released


def test_q8_0_matrices_have_the_gain_that_was_asked_for(tmp_path):
    model = random_model.decoder(weights=Q8_0, layers=1, embedding_gain=16)
    tensors = gguf.GGUFReader(model.write(tmp_path / "q8.gguf")).tensors
    values = {each.name: gguf.dequantize(each.data, each.tensor_type) for each in tensors}
    assert np.std(values["token_embd.weight"]) == pytest.approx(1, rel=0.02)
    assert np.std(values["blk.0.ffn_down.weight"]) == pytest.approx(512**-0.5, rel=0.02)


def test_ggufs_own_reader_reads_every_type_of_value(tmp_path):
    numbers = {letter: Number(letter, 1) for letter in "BbHhIiQqfd?"}
    path = write_gguf(tmp_path / "values.gguf", [*numbers.items(), ("list", ["é", ""])], [])
    fields = gguf.GGUFReader(path).fields
    for letter in numbers:
        assert (fields[letter].parts[-1].dtype, fields[letter].contents()) == (np.dtype(letter), 1)
    assert fields["list"].contents() == ["é", ""]
    assert list(tmp_path.iterdir()) == [path]
