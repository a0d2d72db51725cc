"""Small random models of each family, saved by `transformers`, under the checker."""

import json
import shutil

import pytest
import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file
from support import attempt, distances, generate, greedy, saved_logits, step_logits

SIZES = {
    "vocab_size": 301,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "initializer_range": 0.15,
}
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
FAMILIES = {
    "llama": {"rope_parameters": {"rope_theta": 500.0, **LLAMA3}},
    "qwen3": {"head_dim": 64, "tie_word_embeddings": True},
    "qwen3_moe": {
        "num_experts": 8,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 48,
        "mlp_only_layers": [0],
    },
    "granitemoe": {
        "num_local_experts": 4,
        "num_experts_per_tok": 2,
        "embedding_multiplier": 12.0,
        "residual_multiplier": 0.22,
        "attention_multiplier": 0.1,
        "logits_scaling": 6.0,
    },
}
PROMPTS = [[5], list(range(100, 226)), [7, 300, 0, 12]]
NEW = 5


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    saved = {}
    for family, settings in FAMILIES.items():
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, **SIZES, **settings)
        model = transformers.AutoModelForCausalLM.from_config(config).eval()
        for name, parameter in model.named_parameters():
            if "norm" in name:
                parameter.data.uniform_(0.5, 1.5)
        folder = tmp_path_factory.mktemp(family)
        model.save_pretrained(folder, max_shard_size="200KB" if family == "qwen3_moe" else "1GB")
        saved[family] = folder, model
    return saved


def edited(models, family, folder, **changes):
    shutil.copytree(models[family][0], folder, dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(
        json.dumps({k: v for k, v in config.items() if v is not None})
    )
    return folder


@pytest.mark.parametrize("family", FAMILIES)
def test_tokens_are_those_of_transformers_alone_in_a_batch_and_on_several_cards(models, family):
    folder, model = models[family]
    expected = [greedy(model, prompt, NEW) for prompt in PROMPTS]
    exact = ("--dtype", "f32", "--check")
    assert generate(folder, PROMPTS, NEW, *exact, "--chunk", 50) == expected
    assert generate(folder, PROMPTS[2:], NEW, *exact) == expected[2:]
    assert generate(folder, PROMPTS[::2], NEW, *exact, "--cards", 2) == expected[::2]
    assert generate(folder, PROMPTS[:1], NEW, *exact, "--cards", 4) == expected[:1]


@pytest.mark.parametrize("family", ["llama", "granitemoe"])
@pytest.mark.parametrize(
    ("options", "bound"),
    [("--dtype f16", 0.01), ("--dtype bf16", 0.05), ("--dtype f16 --quantize int8", 0.15)],
)
def test_logits_are_close_in_each_type(models, family, options, bound, tmp_path):
    (folder, model), file = models[family], tmp_path / "logits.npy"
    tokens = generate(folder, PROMPTS[::2], NEW, *options.split(), "--logits", file, "--check")
    assert distances(saved_logits(file), step_logits(model, PROMPTS[::2], tokens)).max() < bound


def test_the_older_names_of_settings_mean_the_same(models, tmp_path):
    changes = {"rope_parameters": None, "rope_theta": 500.0, "rope_scaling": LLAMA3}
    older = edited(models, "llama", tmp_path, **changes)
    config = older / "config.json"
    config.write_text("\ufeff" + config.read_text() + "\r\n", encoding="utf-8")
    assert generate(older, PROMPTS[1:2], NEW, "--dtype", "f32") == [
        greedy(models["llama"][1], PROMPTS[1], NEW)
    ]


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("llama", {"tie_word_embeddings": True}),
        ("llama", {"residual_multiplier": 0.2, "num_experts": 4}),
        ("granitemoe", {"norm_topk_prob": False, "mlp_only_layers": [0]}),
    ],
)
def test_odd_settings_mean_what_they_do_in_transformers(models, tmp_path, family, changes):
    folder = edited(models, family, tmp_path, **changes)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).eval()
    assert generate(folder, PROMPTS[2:], NEW, "--dtype", "f32") == [greedy(model, PROMPTS[2], NEW)]


def test_text_that_ends_within_a_character_loses_no_other_answer(tmp_path):
    pieces = ["a", "H", "<0x0A>", "<0xF0>", "<0x9F>", *"bcdefghijkl"]
    size = len(pieces)
    config = transformers.LlamaConfig(
        **SIZES | {"vocab_size": size, "hidden_size": size, "head_dim": 16}
    )
    # Each token is followed by the next in the vocabulary.
    model = transformers.LlamaForCausalLM(config).requires_grad_(False)
    for parameter in model.model.layers.parameters():
        parameter.zero_()
    model.model.embed_tokens.weight.copy_(torch.eye(size))
    model.lm_head.weight.copy_(torch.eye(size).roll(1, 0))
    model.save_pretrained(tmp_path)
    ids = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, [], byte_fallback=True))
    tokenizer.decoder = tokenizers.decoders.ByteFallback()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    ran = attempt(tmp_path, "a", "b", "--max-new-tokens", 4, "--ignore-eos")
    assert ran.stdout.startswith("H\n") and ran.stdout.endswith("\n\ncdef\n"), ran


def test_a_cached_model_is_only_read(models, tmp_path, monkeypatch):
    root, commit = tmp_path / "models--some--model", "0" * 40
    shutil.copytree(models["llama"][0], root / "snapshots" / commit)
    for file, text in [("refs/main", commit + "\n"), (f".no_exist/{commit}/tokenizer.json", "")]:
        (root / file).parent.mkdir(parents=True)
        (root / file).write_text(text)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_ENDPOINT", "no hub")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    assert generate("some/model", [[5]], 1, "--dtype", "f32") == [
        greedy(models["llama"][1], [5], 1)
    ]
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_a_finished_sequence_becomes_padding(models, tmp_path):
    first, last = (greedy(models["llama"][1], prompt, NEW) for prompt in PROMPTS[::2])
    folder = edited(models, "llama", tmp_path)
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [first[1]]}))
    ran = attempt(
        folder,
        "--tokens",
        "5",
        "--tokens",
        "7,300,0,12",
        "--max-new-tokens",
        NEW,
        "--dtype",
        "f32",
        "--json",
    )
    assert [each["tokens"] for each in json.loads(ran.stdout)] == [first[:2], last]


def test_a_seed_repeats_a_draw(models):
    def draw(seed):
        return generate(
            models["llama"][0],
            [[5]],
            NEW,
            "--temperature",
            1.5,
            "--top-k",
            50,
            "--top-p",
            0.95,
            "--seed",
            seed,
        )

    assert draw(1) == draw(1) != draw(2)


@pytest.mark.parametrize(
    ("changes", "arguments", "words"),
    [
        ({"hidden_act": "gelu"}, "", "hidden_act"),
        ({"attention_bias": True}, "", "attention_bias"),
        ({"rope_parameters": {"rope_type": "yarn", "factor": 4.0}}, "", "yarn"),
        ({"rope_parameters": {"rope_theta": 0}}, "", "rope_theta"),
        ({"rope_parameters": {"rope_type": "linear", "factor": 0}}, "", "factor"),
        ({"is_causal": False}, "", "is_causal"),
        ({"quantization_config": {"bits": 4}}, "", "quantization_config"),
        ({"model_type": "gpt2"}, "", "model_type"),
        ({"hidden_size": "wide"}, "", "hidden_size"),
        ({"intermediate_size": 95}, "", "gate_proj"),
        ({"num_hidden_layers": 3}, "--cards 2", "model.layers.2"),
        ({}, "--tokens 301", "vocabulary"),
        ({}, "--max-new-tokens 256", "too long"),
        ({}, "--cards 3", "[1, 2, 4]"),
    ],
)
def test_what_cannot_run_is_refused_by_name(models, tmp_path, changes, arguments, words):
    ran = attempt(edited(models, "llama", tmp_path, **changes), "--tokens", "1", *arguments.split())
    assert (ran.returncode, ran.stdout) == (1, "")
    assert words in ran.stderr


def test_a_missing_or_cut_off_weight_is_named(models, tmp_path):
    file = edited(models, "llama", tmp_path) / "model.safetensors"
    save_file(
        {name: tensor for name, tensor in load_file(file).items() if "lm_head" not in name},
        tmp_path / "less",
    )
    (tmp_path / "less").replace(file)
    assert "lm_head.weight" in attempt(tmp_path, "--tokens", "1").stderr
    file.write_bytes(file.read_bytes()[:-100])
    assert "cut off" in attempt(tmp_path, "--tokens", "1").stderr
