"""The examples that a report carries, as compact data for its script, within a size budget."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from qa_lab.core.protocol import Example, Explainer
from qa_lab.results.sampling import shuffled
from qa_lab.tags.events import Event
from qa_lab.views.attention.data import Choice, attention_state

BUDGET_BYTES = 4_500_000
ATTENTION_EXAMPLES, ATTENTION_BUDGET_BYTES = 25, 600_000


def to_json(data: Any) -> str:
    """JSON that can sit inside a script element whatever its strings say."""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")


def example_data(
    tables: Sequence[pd.DataFrame], tags: Sequence[Event | None], model: Explainer | None
) -> dict[str, Any]:
    """Tagged losses come first, then the other losses, so that a full budget drops what matters least."""
    rows = tables[0].assign(
        tag=[tag and (tag.category, tag.note, tag.by) for tag in tags], untagged=[not tag for tag in tags]
    )
    rows = shuffled(rows, 0).sort_values(["untagged", "em"], kind="stable")
    answers = [dict(zip(table["id"], _answers(table), strict=True)) for table in tables]
    passages: dict[str, int] = {}
    examples: list[list[Any]] = []
    attention = {}
    size = attention_size = 0
    for row in rows.to_dict("records"):
        example = [
            row["id"],
            passages.get(row["context"], len(passages)),
            row["question"],
            list(dict.fromkeys(row["answers"])),
        ]
        example += [[row["gold_start"], row["gold_end"]], [by_id.get(row["id"]) for by_id in answers], row["tag"]]
        size += len(to_json([example] if row["context"] in passages else [example, row["context"]]).encode())
        if model and len(examples) < ATTENTION_EXAMPLES:
            explanation = model.explain(Example(row["id"], row["context"], row["question"]))
            state = attention_state(row, [(model.name, explanation)], Choice())
            if attention_size + (needed := len(to_json(state).encode())) <= ATTENTION_BUDGET_BYTES:
                attention[row["id"]], attention_size = state, attention_size + needed
        if size + attention_size > BUDGET_BYTES:
            break
        passages.setdefault(row["context"], len(passages))
        examples.append(example)
    return {"passages": list(passages), "examples": examples, "attention": attention}


def _answers(table: pd.DataFrame) -> list[list[Any]]:
    """Each answer's kind, F1 and span. Its text is given only where the passage doesn't already hold it."""
    return [
        [row.kind, round(row.f1, 2), row.prediction_start, row.prediction_end]
        + [row.prediction] * (row.context[row.prediction_start : row.prediction_end] != row.prediction)
        for row in table.itertuples()
    ]
