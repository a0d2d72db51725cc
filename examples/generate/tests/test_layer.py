"""One layer of Qwen3-30B-A3B's shape with random weights, at a context of 4096."""

import json

import pytest
import torch
import transformers
from support import generate

CONTEXT = 4096
# The projections, the router, eight experts, and the keys and values, in bf16.
FLOOR_BYTES = 2 * (2048 * (5120 + 4096 + 128 + 8 * 3 * 768) + 2 * CONTEXT * 512)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    torch.manual_seed(0)
    config = transformers.Qwen3MoeConfig(vocab_size=256, num_hidden_layers=1, head_dim=128)
    folder = tmp_path_factory.mktemp("layer")
    transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(
        folder
    )
    return folder


@pytest.mark.parametrize("cards", [1, 2, 4])
def test_a_card_moves_little_more_than_its_share(folder, cards, tmp_path):
    prompt = [position * 7 % 256 for position in range(CONTEXT - 2)]
    generate(
        folder, [prompt], 2, "--cards", cards, "--chunk", CONTEXT, "--profile", tmp_path / "p.json"
    )
    groups = json.loads((tmp_path / "p.json").read_text())["groups"]
    layer = [group for group in groups if (group["label"] or "").startswith("layer")]
    time = sum(group["estimated_us"] for group in layer)
    ratio = time * 0.8e6 / FLOOR_BYTES
    print(f"\n{cards} cards: {time:.1f} us estimated on the first, {ratio:.2f}x one card's floor")
    # How many of the eight experts are the first card's is up to the router.
    experts = 2 * 2048 * 8 * 3 * 768
    assert sum(group["floor_bytes"] for group in layer) < 1.05 * (
        (FLOOR_BYTES - experts) / cards + experts
    )
