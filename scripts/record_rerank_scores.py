"""Writes the scores that transformers gives the pairs in tests/data/rerank-scores.json.

It needs torch and transformers, which the tests that read the file do not.
"""

import json
from importlib import import_module
from pathlib import Path

from lib import bert_models

RECORD = Path(__file__).parents[1] / "tests/data/rerank-scores.json"


def main() -> None:
    transformers = import_module("transformers")
    folder = bert_models.original("reranker")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    record = json.loads(RECORD.read_bytes())
    record["transformers"] = transformers.__version__
    for query, scores in record["scores"].items():
        pairs = tokenizer([query] * len(scores), list(scores), padding=True, return_tensors="pt")
        for document, (score,) in zip(scores, model(**pairs).logits.tolist(), strict=True):
            scores[document] = round(score, 4)
    RECORD.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
