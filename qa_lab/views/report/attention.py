"""A model's attention on the first of a report's examples."""

import json
from typing import Any, NamedTuple

import pandas as pd

from qa_lab.core.messages import counted
from qa_lab.core.protocol import Example, Explainer
from qa_lab.core.text import tokenize
from qa_lab.views.attention.data import Choice, attention_state
from qa_lab.views.systems import row_as_read

MOST_EXAMPLES, BUDGET_BYTES = 25, 600_000
MOST_TOKENS = 2_500  # self-attention takes memory by the square of this


class Attention(NamedTuple):
    states: dict[str, Any]  # by question id
    remark: str


def attention_on(rows: pd.DataFrame, model: Explainer | None) -> Attention:
    if model is None:
        return Attention({}, "")
    states, size, too_long, empty = {}, 0, 0, 0
    for position in range(min(len(rows), MOST_EXAMPLES)):
        row = row_as_read(rows, position)
        if not row["context"].strip():
            empty += 1
        elif len(tokenize(row["context"])) > MOST_TOKENS:
            too_long += 1
        else:
            explanation = model.explain(Example(row["id"], row["context"], row["question"]))
            state = attention_state(row, [(model.name, explanation)], Choice())
            if (size := size + len(json.dumps(state))) > BUDGET_BYTES:
                break
            states[row["id"]] = state
    remarks = [f"Where {model.name} looked is shown on {counted(len(states), 'example')}."]
    if too_long:
        remarks.append(f"It is left out of {too_long}, where the text read has over {MOST_TOKENS:,} words and symbols.")
    if empty:
        remarks.append(f"It is left out of {empty}, where there was no passage to read.")
    return Attention(states, " ".join(remarks))
