"""Results tables with known contents."""

import numpy as np
import pandas as pd


def simulated(seed, passages=600, accuracy=0.65, planted=None):
    """Five questions a passage, with passages that differ in difficulty and features that are pure noise."""
    random = np.random.default_rng(seed)
    passage = np.repeat(np.arange(passages), 5)
    table = pd.DataFrame({"id": np.arange(len(passage)), "context": passage, "question": "?", "model": "m", "kind": ""})
    table["colour"] = random.choice(["red", "green", "blue", "grey"], len(table))
    table["shape"] = random.choice(["round", "square", "flat"], len(table))
    table["size"] = random.random(passages)[passage]
    table["twin"] = table["colour"].where(random.random(len(table)) < 0.8, "red")
    chance = random.beta(3 * accuracy, 3 * (1 - accuracy), passages)[passage]
    if planted:
        chance[table.eval(planted)] *= 0.45
    em = (random.random(len(table)) < chance).astype(int)
    return table.assign(em=em, f1=em * 1.0)


def with_verdicts(rows, accepted):
    right = accepted | rows["em"].eq(1)
    return rows.assign(judge_score=1.0 * right, judge_correct=right, judge_reason="", judged_by="a judge")


def with_stages(rows, missed):
    stage = np.where(rows["em"] == 1, "correct", np.where(missed, "not_retrieved", "misread"))
    return rows.assign(
        passages=[[]] * len(rows),
        gold_rank=np.where(missed, np.nan, 1.0),
        rank_inferred=False,
        stage=stage,
        unsupported=False,
    )


def flawless(rows, name="flawless"):
    return rows.assign(model=name, prediction=rows["answers"].str[0], em=1, f1=1.0, kind="correct")
