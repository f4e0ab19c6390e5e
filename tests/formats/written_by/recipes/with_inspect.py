import json
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import exact
from inspect_ai.solver import generate, prompt_template

rows = [json.loads(line) for line in Path("questions.jsonl").read_text("utf-8").splitlines()][:5]


def stand_in():
    """A model that gives a question its first reply, and then its second."""
    replies = {row["question"]: iter(row["replies"]) for row in rows}

    def reply(messages, *_):
        output = ModelOutput.from_content("model", next(replies[messages[-1].text.splitlines()[-1]]))
        output.usage = ModelUsage(input_tokens=30, output_tokens=3, total_tokens=33)
        return output

    return get_model("mockllm/model", custom_outputs=reply, memoize=False)


for log_format in ("json", "eval"):
    samples = [
        Sample(
            id=row["id"],
            input=row["question"],
            target=row["golds"] if len(row["golds"]) > 1 else row["golds"][0],
            metadata={"context": " ".join(row["needed"].values())},
        )
        for row in rows
    ]
    solver = [prompt_template("{context}\n\n{prompt}"), generate()]
    task = inspect_ai.Task(samples, solver=solver, scorer=exact(), epochs=2, name="holm")
    inspect_ai.eval(task, stand_in(), log_dir="logs", log_format=log_format, max_samples=1, display="plain")
