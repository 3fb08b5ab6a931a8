"""What the finale is compared with: transformers, and the texts to compare them on."""

import random

PROMPTS = [
    "The capital of France is",
    "Once upon a time, in a village by the sea,",
    "def fibonacci(n):\n    ",
    "In 1969, 3 astronauts",
    "Le café est très",
    "1, 1, 2, 3, 5, 8,",
    "Q: Why is the sky blue?\nA:",
    "I love pizza 🍕 because",
    "<|im_start|>user\nWrite a poem about rain.<|im_end|>\n<|im_start|>assistant\n",
    "Gradient descent takes small steps downhill. " * 20 + "Momentum",
]
PIECES = [
    *["the", "The", " quick", "BROWN", " internationalization", "it's", "WE'LL", "don’t", "'ve"],
    *["7", "2024", " 3.14159", "1,000", "x²", "½", "Ⅷ", "٣٤", "１２", "0x1F", "-1e9"],
    *["def f(x):", "a_b->c", "!==", "</div>", "#include <a.h>", '{"k": [1]}', "...", "\\n", "$"],
    *["café", "cafe\u0301", "Ünïcode", "привет", "你好", "こんにちは", "مرحبا", "नमस्ते", "한국어"],
    *["🙂", "👍🏽", "👨\u200d👩\u200d👧", "🇫🇷", "❤️", "\ufffd", "\ufeff", "\U00050000"],
    *[" ", "  ", "     ", "\t", "\n", "\n\n", "\r\n", " \n ", "\xa0", "\u3000", "\u2028", "\x85"],
    *["\0", "\x04", "\x1c", "\x1f", "\x7f", "\u200b", "a" * 41, "=" * 70],
    *["<|im_start|>", "<|im_end|>", "<|endoftext|>", "<|im_", "<issue_start>"],
]


def varied_strings(count, seed=0):
    draw = random.Random(seed)
    glues = ["", "", " "]
    return [
        draw.choice(glues).join(draw.choices(PIECES, k=draw.randint(1, 14))) for _ in range(count)
    ]


def their_tokenizer(folder):
    """As tokenizer.json describes it.

    AutoTokenizer would rebuild SmolLM2's as GPT-2's, without the step that cuts digits apart.
    """
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json")


def their_model(folder):
    import torch
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def their_logits(model, ids):
    import torch

    with torch.inference_mode():
        return model(torch.tensor([ids])).logits[0].numpy()


def their_continuation(model, ids, count):
    import torch

    given = torch.tensor([ids])
    with torch.inference_mode():
        written = model.generate(
            given, attention_mask=torch.ones_like(given), max_new_tokens=count, do_sample=False
        )
    return written[0, len(ids) :].tolist()


def downloaded(name):
    from huggingface_hub import snapshot_download

    return snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
