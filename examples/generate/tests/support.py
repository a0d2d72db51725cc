"""Runs the example, and `transformers` beside it. GENERATE names the built program."""

import json
import os
import subprocess

import numpy
import torch
import transformers

transformers.logging.disable_progress_bar()


def attempt(model, *arguments):
    command = [os.environ["GENERATE"], "--model", str(model), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def generate(model, prompts, count, *arguments):
    ids = [word for prompt in prompts for word in ("--tokens", ",".join(map(str, prompt)))]
    ran = attempt(model, *ids, "--max-new-tokens", count, "--ignore-eos", "--json", *arguments)
    assert ran.returncode == 0, ran.stderr
    return [each["tokens"] for each in json.loads(ran.stdout)]


@torch.no_grad()
def greedy(model, prompt, count):
    tokens, ids, cache = [], torch.tensor([prompt]), None
    for _ in range(count):
        result = model(ids, past_key_values=cache, use_cache=True)
        cache, ids = result.past_key_values, result.logits[:, -1:].argmax(-1)
        tokens.append(ids.item())
    return tokens


@torch.no_grad()
def step_logits(model, prompts, tokens):
    """The logits from which each of `tokens` would be chosen, as [prompt, step, vocabulary]."""
    return torch.stack(
        [
            model(torch.tensor([prompt + new[:-1]])).logits[0, len(prompt) - 1 :].float()
            for prompt, new in zip(prompts, tokens, strict=True)
        ]
    )


def saved_logits(file):
    return torch.from_numpy(numpy.load(file))


def distances(found, exact):
    """Of each step's logits from the exact ones, as a share of those."""
    assert found.shape == exact.shape
    return ((found - exact).norm(dim=-1) / exact.norm(dim=-1)).flatten()
