"""Results tables with known contents."""

import numpy as np
import pandas as pd

import qa_lab as qa
from qa_lab.results.table import results_table
from tests.helpers import question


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


def repeated(random, questions=250, samples=10, per_passage=1, accuracy=0.6):
    """Most questions are nearly always right or nearly always wrong, as a chat model's are."""
    number = np.repeat(np.arange(questions), samples)
    chance = random.beta(0.4 * accuracy, 0.4 * (1 - accuracy), questions)[number]
    em = 1.0 * (random.random(len(number)) < chance)
    table = pd.DataFrame({"id": number, "sample": np.tile(np.arange(samples), questions), "em": em, "f1": em})
    table = table.assign(context=number // per_passage, question="?", model="m", kind="", prediction="")
    return table.assign(colour=random.choice(["red", "green", "blue", "grey"], questions)[number])


def sampled(answers, name="mine", has_golds=True):
    """Results from a list of each question's answers."""
    data = qa.load_dataset(
        [
            question(f"Oslo won {n}. Rome lost.", "Oslo", 0, id=str(n), question=f"Which {n}?")
            for n in range(len(answers))
        ]
    )
    data = data.loc[data.index.repeat(list(map(len, answers)))]
    data = data.assign(sample=data.groupby("id").cumcount())
    if not has_golds:
        data = data.assign(answers=None, answer_starts=[[]] * len(data))
    return results_table(data, list(map(qa.Answer, data["id"], np.concatenate(answers).tolist())), name)


def unlabelled(answers, name="mine"):
    """Results with no golds."""
    return sampled([[answer] for answer in answers], name, has_golds=False).drop(columns="sample")


def with_verdicts(rows, accepted):
    right = accepted | rows["em"].eq(1)
    return rows.assign(judge_score=1.0 * right, judge_correct=right, judge_reason="", judged_by="the judge mine")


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


def marked(marks, name="mine"):
    """A judged row for each mark: r is right, w wrong and ? undecided. The system always answers with its own name."""
    rows = sampled([[name]] * len(marks), name).drop(columns="sample")
    correct = [{"r": 1.0, "w": 0.0, "?": np.nan}[mark] for mark in marks]
    return rows.assign(judge_score=correct, judge_correct=correct, judge_reason="", judged_by="a judge")
