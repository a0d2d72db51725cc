"""The two real models against `transformers`. It downloads 3 GB once, and prints its figures."""

import json
import re
import time

import pytest
import torch
import transformers
from support import attempt, distances, generate, greedy, saved_logits, step_logits

QUESTIONS = [
    "What is the capital of France?",
    "Write a haiku about the sea.",
    "Explain why the sky is blue.",
]
NEW = 48


def prompts_for(name, **template_variables):
    chats = [[{"role": "user", "content": question}] for question in QUESTIONS]
    return transformers.AutoTokenizer.from_pretrained(name).apply_chat_template(
        chats, add_generation_prompt=True, return_dict=False, **template_variables
    )


@pytest.fixture(
    scope="module",
    params=["HuggingFaceTB/SmolLM2-135M-Instruct", "ibm-granite/granite-3.1-1b-a400m-instruct"],
)
def real(request):
    prompts = prompts_for(request.param)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        request.param, dtype=torch.float32
    ).eval()
    return request.param, model, prompts, [greedy(model, prompt, NEW) for prompt in prompts]


def test_f32_gives_the_same_tokens_from_the_same_text(real):
    name, _, _, expected = real
    ran = attempt(
        name, *QUESTIONS, "--dtype", "f32", "--max-new-tokens", NEW, "--ignore-eos", "--json"
    )
    assert [each["tokens"] for each in json.loads(ran.stdout)] == expected, ran.stderr


def test_several_cards_give_the_tokens_of_one(real):
    name, model, prompts, expected = real
    for cards in (2, 4) if model.config.num_attention_heads % 4 == 0 else (3,):
        assert generate(name, prompts[:1], 8, "--dtype", "f32", "--cards", cards) == [
            expected[0][:8]
        ]


def measure_logits(real, options, folder):
    name, model, _, _ = real
    # Granite's template holds the date, and the figures would change with it.
    prompts = prompts_for(name, strftime_now=lambda _: "January 01, 2027")
    tokens = generate(name, prompts, 16, *options, "--logits", folder / "logits.npy")
    exact = step_logits(model, prompts, tokens)
    found = distances(saved_logits(folder / "logits.npy"), exact)
    print(f"\n{name} {options}: logits are off by {found.mean():.1%}, at worst {found.max():.1%}")
    return prompts, tokens, exact, found


def test_logits_in_bf16_are_close(real, tmp_path):
    name, model, _, _ = real
    prompts, tokens, exact, found = measure_logits(real, [], tmp_path)
    rounded = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16).eval()
    theirs = distances(step_logits(rounded, prompts, tokens), exact)
    print(f"{name}: transformers' bf16 is off by {theirs.mean():.1%}, at worst {theirs.max():.1%}")
    if "moe" in model.config.model_type:
        # Rounding changes which experts win, in `transformers` too, and moves a step beyond 5%.
        assert found.mean() < 1.25 * theirs.mean()
        assert found.max() < 1.5 * theirs.max()
    else:
        assert found.max() < 0.05


def test_logits_in_f16_are_closer(real, tmp_path):
    *_, found = measure_logits(real, ["--dtype", "f16"], tmp_path)
    assert found.mean() < 0.01


def test_logits_with_int8_stay_related(real, tmp_path):
    *_, found = measure_logits(real, ["--quantize", "int8"], tmp_path)
    assert found.max() < 0.75


def test_a_step_moves_little_more_than_its_weights(real, tmp_path):
    name, model, prompts, _ = real
    generate(name, [prompts[0][-8:]], 2, "--profile", tmp_path / "profile.json")
    profile, config = json.loads((tmp_path / "profile.json").read_text()), model.config
    used = getattr(config, "num_experts_per_tok", 1) / getattr(config, "num_local_experts", 1)
    weights = sum(
        2 * each.numel() * (used if each.dim() == 3 else 1) for each in model.parameters()
    )
    floor_us = weights / 0.8e6
    print(
        f"\n{name}: a step is estimated at {profile['estimated_us']:.0f} us, "
        f"{profile['estimated_us'] / floor_us:.2f}x its weights' floor"
    )
    assert profile["floor_bytes"] < 1.05 * weights

    start = time.perf_counter()
    greedy(model, prompts[0][-1:], 16)
    theirs = (time.perf_counter() - start) / 16 * 1e3
    ran = attempt(name, "--tokens", 1, "--max-new-tokens", 17, "--ignore-eos")
    ours = float(re.search(r"([\d.]+) ms a decode step", ran.stderr)[1])
    print(f"{name}: measured {ours:.0f} ms a token here, and {theirs:.0f} ms in transformers")


def test_a_model_downloads_into_an_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    ran = attempt("HuggingFaceTB/SmolLM2-135M-Instruct", QUESTIONS[0], "--max-new-tokens", 8)
    assert "Paris" in ran.stdout, ran.stderr
