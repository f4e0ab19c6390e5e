"""Have a small chat model answer the starter set, and write data/answers/smollm2.json. It needs the torch extra.

The model is HuggingFaceTB/SmolLM2-135M-Instruct (Apache-2.0). Decoding is greedy, so a second run gives the same
answers, unless another CPU rounds a near tie the other way. An interrupted run goes on from the saved answers.
"""

import json

import qa_lab as qa
from qa_lab.core.folders import bundled, cache_folder

MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "{context}\n\nAnswer in one short sentence: {question}"

if __name__ == "__main__":
    model = qa.load_model(MODEL, prompt=PROMPT, max_new_tokens=48)
    results = qa.evaluate("starter", model, save=cache_folder() / "smollm2-starter.jsonl")
    answers = dict(zip(results["id"], results["prediction"], strict=True))
    (bundled("data") / "answers" / "smollm2.json").write_text(json.dumps(answers, indent=0) + "\n")
