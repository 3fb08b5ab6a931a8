"""The given finale, on tiny models that transformers itself makes and saves."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import LlamaConfig, LlamaForCausalLM

from solution import language_model
from solution.language_model import PublishedModel, Sampling, main
from tests.language_model import peer
from tests.support import ROOT

SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{% for m in messages %}{{ bos_token }}{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}{{ bos_token }}assistant\n{% endif %}"
)


def save_tokenizer(folder, digits=True, begins=False, every_byte=False):
    tokenizer = Tokenizer(models.BPE())
    steps = [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps) if digits else steps[1]
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet() if every_byte else []
    trainer = trainers.BpeTrainer(vocab_size=500, special_tokens=SPECIAL, initial_alphabet=alphabet)
    texts = [text.replace("\x04", "") for text in peer.varied_strings(200, seed=1)]
    tokenizer.train_from_iterator(texts + peer.PROMPTS, trainer)
    if begins:
        tokenizer.add_tokens(["     ", "d <|", "café"])
        tokenizer.post_processor = processors.TemplateProcessing(
            "<|im_start|> $A", special_tokens=[("<|im_start|>", 1)]
        )
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"chat_template": TEMPLATE, "bos_token": {"content": "<|im_start|>"}}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def save_model(folder, dtype=torch.bfloat16, shard="1GB", **settings):
    torch.manual_seed(0)
    sizes = {"vocab_size": 512, "hidden_size": 24, "intermediate_size": 20, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 6, "num_key_value_heads": 2, "tie_word_embeddings": True}
    model = LlamaForCausalLM(LlamaConfig(**sizes | settings))
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, mean=float(parameter.ndim == 1), std=0.3)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)


def edit(path, *keys, **changes):
    whole = part = json.loads(path.read_text(encoding="utf-8"))
    for key in keys:
        part = part[key]
    part.update(changes)
    path.write_text(json.dumps(whole))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    save_model(folder)
    save_tokenizer(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


def refusal(folder, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["--model", str(folder), *(arguments or ["--prompt", "the"])])
    return str(stop.value)


@pytest.mark.parametrize("how", [{}, {"digits": False, "begins": True, "every_byte": True}])
def test_ids_and_text_are_those_of_transformers(folder, how):
    save_tokenizer(folder, **how)
    ours, theirs = PublishedModel(str(folder)).tokenizer, peer.their_tokenizer(folder)
    for text in peer.varied_strings(300):
        ids = theirs.encode(text)
        assert ours.before + ours.encode(text) == ids, text
        if not how:  # transformers reads an added "café" as bytes, and garbles it.
            assert "".join(ours.stream(ids)) == theirs.decode(ids), text


@pytest.mark.parametrize(
    ("saved", "spelled"),
    [
        ({}, {}),
        ({"dtype": torch.float16, "tie_word_embeddings": False, "shard": "20KB"}, {}),
        ({"dtype": torch.float32, "head_dim": 10, "rms_norm_eps": 0.01}, {}),
        ({}, {"rope_parameters": {"rope_type": "default", "rope_theta": 30.0}}),
        ({}, {"rope_parameters": None, "rope_scaling": None, "rope_theta": 30.0}),
        ({"num_key_value_heads": 6}, {"num_key_value_heads": None, "head_dim": None}),
    ],
    ids=["tied", "untied shards", "head_dim", "new rope", "old rope", "defaults"],
)
def test_logits_and_continuation_are_those_of_transformers(tmp_path, saved, spelled):
    save_model(tmp_path, **saved)
    save_tokenizer(tmp_path)
    edit(tmp_path / "config.json", **spelled)
    ours, theirs = PublishedModel(str(tmp_path)), peer.their_model(tmp_path)
    ids = ours.tokenizer.encode(peer.PROMPTS[-1])
    logits = ours.next_logits(ids)
    assert len(ids) > 128 and logits.dtype == np.float32
    np.testing.assert_allclose(logits, peer.their_logits(theirs, ids)[-1], atol=1e-3)
    written = [token for token in peer.their_continuation(theirs, ids[:9], 32) if token != 2]
    assert list(ours.generate(ids[:9], Sampling(32))) == written


@pytest.mark.parametrize(
    ("file", "keys", "changes", "named"),
    [
        ("config", [], {"model_type": "qwen2"}, "model_type = 'qwen2'"),
        ("config", [], {"hidden_act": "gelu"}, "hidden_act = 'gelu'"),
        ("config", [], {"attention_bias": True}, "attention_bias"),
        ("config", [], {"rope_scaling": {"type": "linear", "factor": 2}}, "type = 'linear'"),
        ("config", ["rope_parameters"], {"rope_type": "llama3"}, "rope_type = 'llama3'"),
        ("config", [], {"num_hidden_layers": 1}, "include model.layers.1."),
        ("config", [], {"tie_word_embeddings": False}, "lack lm_head.weight"),
        ("config", [], {"num_key_value_heads": 3}, "k_proj is (8, 24)"),
        ("config", [], {"vocab_size": 100}, "only 100 ids"),
        ("config", [], {"max_position_embeddings": 3}, "reads at most 3"),
        ("config", [], {"hidden_size": "wide"}, "damaged"),
        ("tokenizer", [], {"normalizer": {"type": "NFC"}}, "normalizer = ['NFC']"),
        ("tokenizer", [], {"pre_tokenizer": {"type": "Metaspace"}}, "['Metaspace']"),
        ("tokenizer", ["pre_tokenizer", "pretokenizers", 1], {"use_regex": False}, "use_regex"),
        ("tokenizer", ["model"], {"ignore_merges": True}, "ignore_merges"),
        ("tokenizer", ["model"], {"type": "Unigram", "vocab": []}, "type = 'Unigram'"),
        ("tokenizer", ["added_tokens", 0], {"lstrip": True}, "lstrip"),
        ("tokenizer_config", [], {"add_bos_token": True}, "add_bos_token"),
        ("tokenizer_config", [], {"add_prefix_space": True}, "add_prefix_space"),
    ],
)
def test_what_cannot_be_run_rightly_is_refused_by_name(folder, file, keys, changes, named):
    edit(folder / f"{file}.json", *keys, **changes)
    assert named in refusal(folder)


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_file_that_is_cut_short_or_missing_is_named(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:-9])
    assert file in refusal(folder)
    (folder / file).unlink()
    assert f"{file} cannot be read" in refusal(folder)


def test_a_model_that_cannot_be_fetched(tmp_path, monkeypatch):
    def fail(*arguments, **keywords):
        raise ConnectionError("no route\nand pages of advice")

    assert "neither a folder nor a name" in refusal(tmp_path / "absent")
    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(snapshot_download=fail))
    assert refusal("some/model").endswith("the download failed: no route")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert "pip install huggingface_hub" in refusal("some/model")


def test_a_conversation_is_laid_out_by_the_template(folder, monkeypatch, capsys):
    said, read = iter(["the", "quick", ""]), []
    generate = PublishedModel.generate

    def overheard(model, ids, how):
        read.append("".join(model.tokenizer.stream(ids)))
        return generate(model, ids, how)

    monkeypatch.setattr("builtins.input", lambda prompt: next(said))
    monkeypatch.setattr(PublishedModel, "generate", overheard)
    main(["--model", str(folder), "--tokens", "4", "--temperature", "0"])
    assert read[0] == "<|im_start|>user\nthe<|im_end|><|im_start|>assistant\n"
    answer = (
        read[1].removeprefix(read[0]).removesuffix("<|im_end|>" + read[0].replace("the", "quick"))
    )
    assert answer and f"Model: {answer}\n" in capsys.readouterr().out
    edit(folder / "tokenizer_config.json", chat_template=None)
    assert "no chat template" in refusal(folder, "--tokens", "4")


def test_a_text_that_changes_its_past_is_read_again(folder):
    used, fresh = PublishedModel(str(folder)), PublishedModel(str(folder))
    used.next_logits([5, 6, 7])
    np.testing.assert_allclose(used.next_logits([5, 9, 7, 8]), fresh.next_logits([5, 9, 7, 8]))


def test_the_command_needs_neither_torch_nor_another_tokenizer(folder):
    command = [sys.executable, "-X", "importtime", "-X", "utf8", "-m", "docs.examples.chat"]
    command += ["--model", str(folder), "--prompt", "the quick", "--tokens", "5"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    written = "".join(PublishedModel(str(folder)).continue_text("the quick", Sampling(5)))
    assert done.stdout.decode() == f"the quick{written}\n"
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "tokenizers", "transformers", "safetensors", "regex"}


def test_in_a_workspace_an_unfinished_part_is_named_before_any_download():
    command = [sys.executable, "-B", "-m", "solution.language_model", "--model", "./absent"]
    done = subprocess.run(command, cwd=ROOT / "student_template", capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("KVCache.__init__ is not written yet.")


def test_a_part_that_leaves_float32_is_pointed_out(folder, monkeypatch, capsys):
    monkeypatch.setattr(language_model.SwiGLU, "forward_impl", lambda _, x: x.astype(float))
    main(["--model", str(folder), "--prompt", "the", "--tokens", "1"])
    assert "turns float32 into float64" in capsys.readouterr().err
