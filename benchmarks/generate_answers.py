"""Have a small chat model answer the starter set, and write data/answers. It needs the torch extra.

The model is HuggingFaceTB/SmolLM2-135M-Instruct (Apache-2.0). `greedy` writes smollm2.json, and a second run gives the
same answers unless another CPU rounds a near tie the other way. `samples` writes smollm2-samples.jsonl, which has
several sampled answers to one question on each passage.
"""

import json
import sys

import pandas as pd
import transformers

import qa_lab as qa
from qa_lab.core.folders import bundled, cache_folder

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "{context}\n\nAnswer in one short sentence: {question}"
MOST_PIECES, SAMPLES, TEMPERATURE = 48, 5, 0.7
FOLDER = bundled("data") / "answers"


def greedy() -> None:
    model = qa.load_model(f"hf:{MODEL}", prompt=PROMPT, max_new_tokens=MOST_PIECES)
    results = qa.evaluate("starter", model, save=cache_folder() / "smollm2-starter.jsonl")
    answers = dict(zip(results["id"], results["prediction"], strict=True))
    (FOLDER / "smollm2.json").write_text(json.dumps(answers, indent=0) + "\n")


def samples() -> None:
    transformers.set_seed(0)
    write, answers = transformers.pipeline("text-generation", MODEL, dtype="float32"), []
    options = {"do_sample": True, "temperature": TEMPERATURE, "max_new_tokens": MOST_PIECES}
    for row in qa.load_dataset("starter").drop_duplicates("context").itertuples():
        chat = [{"role": "user", "content": PROMPT.format(context=row.context, question=row.question)}]
        for reply in write(chat, num_return_sequences=SAMPLES, **options):
            answers.append({"id": row.id, "prediction": reply["generated_text"][-1]["content"].strip()})
    pd.DataFrame(answers).to_json(FOLDER / "smollm2-samples.jsonl", orient="records", lines=True)


if __name__ == "__main__":
    {"greedy": greedy, "samples": samples}[sys.argv[1]]()
