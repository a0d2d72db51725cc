"""Writes tests/expected.json: what `transformers` gives for the sentences below.

Run it through scripts/regenerate embed, which installs what it imports.
"""

import json
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 256


def count_to(last: int) -> str:
    """A text of `last` + 2 tokens."""
    return " ".join(str(number) for number in range(1, last + 1))


SENTENCES = [
    "A cat sits on the mat.",
    "The kitten is resting on a rug.",
    "Interest rates rose for the third quarter in a row, and bond prices fell with them.",
    "",
    "Hi",
    "Crème brûlée für zwei, 昇腾 NPU 🙂\twith a tab\nand a new line",
    # Either side of the attention kernel's tiles.
    count_to(62),
    count_to(63),
    # Longer than tokenizer.json's own cut of 128 tokens, which must not apply.
    count_to(150),
    # Cut at 256 tokens: the change of topic after that must leave no trace.
    "The ferry leaves the harbour at dawn and reaches the island by noon. " * 19
    + "Quantum computers factor integers with Shor's algorithm. " * 30,
]


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModel.from_pretrained(MODEL).eval()
    batch = tokenizer(
        SENTENCES, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
    )
    with torch.no_grad():
        tokens = model(**batch).last_hidden_state
    mask = batch["attention_mask"].unsqueeze(-1)
    embeddings = torch.nn.functional.normalize((tokens * mask).sum(dim=1) / mask.sum(dim=1))

    lines = [
        json.dumps(
            {
                "sentence": sentence,
                "tokens": int(count),
                "embedding": [round(value, 7) for value in embedding.tolist()],
            },
            separators=(",", ":"),
        )
        for sentence, count, embedding in zip(SENTENCES, mask.sum(dim=1), embeddings, strict=True)
    ]
    expected = Path(__file__).parent / "tests" / "expected.json"
    expected.write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
