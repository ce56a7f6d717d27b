"""Packs upstream's converter of checkpoints into the library set, for `llama convert`.

It is one archive, so that pip compiles none of its modules and the loader checks one file.
"""

import zipfile
from pathlib import Path

_ARCHIVE = "converter.zip"
_SCRIPT = "convert_hf_to_gguf.py"
_CODE = (_SCRIPT, "convert_lora_to_gguf.py", "conversion/**/*.py", "gguf-py/gguf/**/*.py")
# The converter gives these vocabularies to models that bring no tokenizer.
_DATA = ("gguf-py/LICENSE", "models/ggml-vocab-gpt-neox.gguf", "models/ggml-vocab-llama-spm.gguf")


def write_converter(tree: Path, folder: Path) -> None:
    """`tree` is the patched source. A fork without a converter gets no archive."""
    if not (tree / _SCRIPT).is_file():
        return
    code = [path for pattern in _CODE for path in tree.glob(pattern)]
    text = b"".join(path.read_bytes() for path in code)
    templates = [
        path for path in tree.glob("models/templates/*.jinja") if path.name.encode() in text
    ]
    files = [*code, *templates, *(path for pattern in _DATA for path in tree.glob(pattern))]
    # Stored, with no date or system, so that every machine writes the same bytes.
    with zipfile.ZipFile(folder / _ARCHIVE, "w") as archive:
        for name in sorted(path.relative_to(tree).as_posix() for path in files):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            archive.writestr(entry, (tree / name).read_bytes())
