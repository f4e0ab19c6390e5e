"""Tiny random models of each family, saved as a user's would be, against transformers' own outputs."""

import json

import pytest

import qa_lab as qa
from qa_lab.core.protocol import Example
from tests.helpers import question

pytestmark = pytest.mark.slow
CONTEXT, QUESTION = "Ada wrote the first program in 1843 for the engine", "Who wrote the program?"
EXAMPLE = Example("q", CONTEXT, QUESTION)
SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
BERT = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
SIZES = {
    "bert": BERT,
    "roberta": BERT | {"max_position_embeddings": 66},
    "deberta-v2": BERT,
    "modernbert": BERT | {"cls_token_id": 0, "sep_token_id": 2},
    "longformer": BERT | {"attention_window": 8, "sep_token_id": 2},
    "llama": BERT | {"max_position_embeddings": 64},
    "gpt2": {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 64},
    "xlnet": {"d_model": 16, "n_layer": 2, "n_head": 2, "d_inner": 16, "d_head": 8},
    "bart": {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16},
    "t5": {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 1},
}


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers")


@pytest.fixture
def saved(transformers, home):
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    def save(family, head="QuestionAnswering", folder="model", **tokenizer_options):
        pieces = Tokenizer(models.BPE())
        pieces.pre_tokenizer, pieces.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            special_tokens=[*SPECIAL.values()], initial_alphabet=alphabet, show_progress=False
        )
        pieces.train_from_iterator([CONTEXT, QUESTION], trainer)
        pieces.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), trim_offsets=False)
        if family == "xlnet":
            special = [("</s>", 2), ("<s>", 0)]
            pieces.post_processor = processors.TemplateProcessing("$A </s> <s>", "$A </s> $B </s> <s>", special)
        options = {name: token for name, token in (SPECIAL | tokenizer_options).items() if token}
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, **options)
        ids = {"vocab_size": len(tokenizer), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, **SIZES[family], **ids)
        network = getattr(transformers, f"AutoModelFor{head}").from_config(config).eval().requires_grad_(False)
        network.save_pretrained(home / folder)
        tokenizer.save_pretrained(home / folder)
        return network, tokenizer

    return save


@pytest.mark.parametrize("family", SIZES)
def test_each_family_gives_its_networks_best_span_and_explains_it_or_says_why_not(saved, family):
    passage_first = family in ("xlnet", "llama")
    options = {"padding_side": "left"} if passage_first else {"pad_token": None} if family == "gpt2" else {}
    network, tokenizer = saved(family, **options)
    pair = (CONTEXT, QUESTION) if passage_first else (QUESTION, CONTEXT)
    encoded = tokenizer(*pair, return_tensors="pt", return_offsets_mapping=True)
    offsets, outputs = encoded.pop("offset_mapping")[0], network(**encoded)
    start, end = outputs.start_logits[0], outputs.end_logits[0]
    passage = [at for at, text in enumerate(encoded.sequence_ids()) if text == (0 if passage_first else 1)]
    best, first, last = max((start[a] + end[b], a, b) for a in passage for b in passage if a <= b)
    null = -1 if family == "xlnet" else 0

    model = qa.load_model("hf:model")
    answer, long = model.predict([EXAMPLE, Example("long", f"{CONTEXT}. " * 45, QUESTION)])
    assert answer.text == CONTEXT[offsets[first, 0] : offsets[last, 1]].strip() and long.text == long.text.strip()
    assert answer.no_answer == pytest.approx(float((start[null] + end[null] - best).sigmoid()), abs=1e-4)
    if family in ("longformer", "bart", "t5"):
        with pytest.raises(qa.InputError, match="can answer, but the attention"):
            model.explain(EXAMPLE)
        state = qa.AttentionView(model, qa.load_dataset([question(CONTEXT, answer.text)]))._panel.state
        assert state["maps"] == ["reliance"] and "can't be shown" in state["sides"][0]["remarks"][-1]
    else:
        explanation = model.explain(EXAMPLE)
        assert [CONTEXT[slice(*span)] for span in explanation.passage_tokens] == CONTEXT.split()
        assert explanation.start == pytest.approx(start[passage].softmax(0).numpy(), abs=1e-4)
        assert all(each.values.any() for each in explanation.maps if each.name == "self-attention")


@pytest.mark.parametrize(
    ("family", "head"), [("bert", "MaskedLM"), ("modernbert", "MaskedLM"), ("modernbert", "TokenClassification")]
)
def test_a_model_without_a_trained_span_head_is_refused(saved, family, head):
    saved(family, head)
    with pytest.raises(qa.InputError, match="not trained for question answering"):
        qa.load_model("hf:model")


@pytest.mark.parametrize("family", ["bert", "roberta", "t5"])
def test_a_folder_without_its_tokenizer_is_refused(saved, home, family):
    saved(family)
    for path in home.glob("model/tokenizer*"):
        path.unlink()
    with pytest.raises(qa.InputError, match="no tokenizer files"):
        qa.load_model("hf:model")


def test_a_python_only_tokenizer_and_truncated_weights_are_refused(saved, home, transformers):
    saved("t5")
    (home / "model/tokenizer.json").unlink()
    transformers.ByT5Tokenizer().save_pretrained(home / "model")
    with pytest.raises(qa.InputError, match="Python-only"):
        qa.load_model("hf:model")
    weights = home / "model/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(qa.InputError, match="could not be loaded"):
        qa.load_model("hf:model")


def test_checkpoints_of_two_runs_are_told_apart(saved, home, monkeypatch):
    monkeypatch.setenv("HOME", str(home))
    saved("bert", folder="a/checkpoint-500")
    saved("roberta", folder="b/checkpoint-500")
    first, second = (qa.load_model(f"hf:~/{run}/checkpoint-500") for run in "ab")
    assert (first.name, second.name) == ("a-checkpoint-500", "b-checkpoint-500")
    again, abstaining = (qa.load_model("hf:a/checkpoint-500", abstain=abstain) for abstain in (False, True))
    assert first.for_unanswerable().identity == abstaining.identity and again.for_unanswerable() is again
    assert first.identity == again.identity and len({first.identity, second.identity, abstaining.identity}) == 3
    with pytest.raises(qa.InputError, match="there is no folder"):
        qa.load_model("hf:~/absent")


@pytest.mark.parametrize(("family", "head"), [("gpt2", "CausalLM"), ("llama", "CausalLM"), ("t5", "Seq2SeqLM")])
def test_a_writer_gives_in_a_batch_what_its_network_writes_alone(saved, family, head):
    network, tokenizer = saved(family, head, pad_token=None)
    model = qa.load_model("hf:model", prompt="{question} {context}", max_new_tokens=5)
    examples = [Example("braces", "a {question} {0}", "{context}?"), EXAMPLE]
    answers = {answer.id: answer.text for answer in model.predict(examples)}
    for example in examples:
        inputs = tokenizer(f"{example.question} {example.context}", return_tensors="pt")
        written = network.generate(**inputs, max_new_tokens=5)[0, 0 if family == "t5" else inputs.input_ids.shape[1] :]
        assert answers[example.id] == tokenizer.decode(written, skip_special_tokens=True).strip()
    assert model.identity != qa.load_model("hf:model", prompt="{question}", max_new_tokens=5).identity


@pytest.mark.parametrize(("family", "head"), [("gpt2", "CausalLM"), ("llama", "CausalLM"), ("t5", "Seq2SeqLM")])
def test_a_writers_confidence_likelihood_and_attention_are_its_networks(saved, home, transformers, family, head):
    import torch

    _, tokenizer = saved(family, head)
    auto = getattr(transformers, f"AutoModelFor{head}")
    network = auto.from_pretrained(home / "model", attn_implementation="eager").requires_grad_(False)
    model = qa.load_model("hf:model", prompt="{question} {context} ", max_new_tokens=3)
    inputs = tokenizer(f"{QUESTION} {CONTEXT} ", return_tensors="pt")
    prompt, words = inputs.input_ids, CONTEXT.split()
    written = network.generate(**inputs, max_new_tokens=3, output_logits=True, return_dict_in_generate=True)
    (answer,) = model.predict([EXAMPLE])
    assert answer.confidence == pytest.approx(float(torch.cat(written.logits).softmax(-1).amax(-1).prod()), rel=1e-3)

    text = " ".join(words[:2])
    pieces = tokenizer(text, add_special_tokens=False, return_tensors="pt").input_ids
    if family == "t5":
        outputs = network(input_ids=prompt, labels=pieces, output_attentions=True)
        attention = outputs.cross_attentions[0][0, 0]
    else:
        labels = torch.cat([torch.full_like(prompt, -100), pieces], 1)
        outputs = network(input_ids=torch.cat([prompt, pieces], 1), labels=labels, output_attentions=True)
        attention = outputs.attentions[0][0, 0, -3:-1]
    chances = model.likelihoods([EXAMPLE, EXAMPLE._replace(context=words[0])], [text, words[0]])
    assert chances[0] == pytest.approx(float((-outputs.loss).exp()), rel=1e-3)

    model.predict = lambda examples: [qa.Answer("q", text)]
    explanation, first = model.explain(EXAMPLE), prompt[0].tolist().index(pieces[0, 0], len(QUESTION.split()))
    assert [CONTEXT[slice(*span)] for span in explanation.passage_tokens] == words
    assert explanation.maps[0].values == pytest.approx(attention[:, first : first + len(words)].numpy(), abs=1e-5)


def edit(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_a_writer_is_greedy_whatever_its_generation_config_says(saved, home):
    saved("gpt2", "CausalLM")

    def loaded(**settings):
        edit(home / "model/generation_config.json", **settings)
        model = qa.load_model("hf:model", prompt="{question}", max_new_tokens=8)
        return next(model.predict([EXAMPLE])).text, model.identity

    plain = loaded()
    assert loaded(do_sample=True, temperature=5.0, top_p=0.9, num_beams=3, max_length=20) == plain
    text, identity = loaded(repetition_penalty=50.0, no_repeat_ngram_size=1)
    assert text == plain[0] and identity != plain[1]  # what was saved under the penalty is another model's


def test_an_older_t5_is_a_writer(saved, home):
    saved("t5", "Seq2SeqLM")
    usual = list(qa.load_model("hf:model", max_new_tokens=3).predict([EXAMPLE]))
    edit(home / "model/config.json", architectures=["T5WithLMHeadModel"])
    assert list(qa.load_model("hf:model", max_new_tokens=3).predict([EXAMPLE])) == usual


@pytest.mark.parametrize("family", ["qwen3_5", "mistral3"])
def test_a_model_that_also_reads_images_writes_what_its_network_does(saved, home, transformers, family):
    _, tokenizer = saved("gpt2", "CausalLM")
    text = BERT | {"vocab_size": len(tokenizer), "eos_token_id": 2, "num_key_value_heads": 2, "head_dim": 32}
    text |= {"max_position_embeddings": 64}
    if family == "qwen3_5":
        text |= {"layer_types": ["linear_attention", "full_attention"]}
        vision = {"depth": 1, "hidden_size": 16, "num_heads": 2, "intermediate_size": 16, "out_hidden_size": 16}
    else:
        vision = BERT | {"head_dim": 8}
    config = transformers.AutoConfig.for_model(family, text_config=text, vision_config=vision)
    network = transformers.AutoModelForImageTextToText.from_config(config).eval()
    network.save_pretrained(home / "model")
    model = qa.load_model("hf:model", prompt="{question}", max_new_tokens=4)
    inputs = model.tokenizer(QUESTION, return_tensors="pt")  # a family may have a tokenizer class of its own
    written = network.generate(**inputs, max_new_tokens=4)[0, inputs.input_ids.shape[1] :]
    assert next(model.predict([EXAMPLE])).text == tokenizer.decode(written, skip_special_tokens=True).strip()
    assert model.room == 60


def test_an_adapter_is_refused_with_the_way_to_merge_it(transformers, home):
    (home / "lora").mkdir()
    (home / "lora/adapter_config.json").write_text('{"peft_type": "LORA", "base_model_name_or_path": "base"}')
    with pytest.raises(qa.InputError, match=r"holds an adapter.*merge_and_unload"):
        qa.load_model("hf:lora")


def test_a_writer_says_when_it_cuts_a_passage_and_never_cuts_a_question(saved, capsys):
    saved("gpt2", "CausalLM")
    model = qa.load_model("hf:model", prompt="{context} {question}", max_new_tokens=4)
    (answer,) = model.predict([Example("long", f"{CONTEXT} " * 20, QUESTION)])
    assert 4 * len(CONTEXT) < answer.extras["characters_read"] < 6 * len(CONTEXT)
    assert "cut for 1 question (long)" in capsys.readouterr().err
    with pytest.raises(qa.InputError, match="Question wordy"):
        list(model.predict([Example("wordy", CONTEXT, QUESTION * 20)]))
    with pytest.raises(qa.InputError, match="Question wordy"):
        model.likelihoods([Example("wordy", CONTEXT, QUESTION * 20)], ["Ada"])


@pytest.mark.parametrize("prompt", ["{context}", "{passage} {question}", 3])
def test_a_prompt_with_the_wrong_fields_is_refused(saved, prompt):
    saved("gpt2", "CausalLM")
    with pytest.raises(qa.InputError, match="Expected prompt"):
        qa.load_model("hf:model", prompt=prompt)
