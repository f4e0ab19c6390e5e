"""Functions whose cause is known, and how often reliance ranks that cause on top."""

import random
from collections.abc import Callable

import pandas as pd

import qa_lab as qa

QUESTION = "Which of the crates holds the key to the old mill?"
# How many sentences are causes, whether all or any are needed, and the share of answers that are flipped.
PLANTS = {"one": (1, all, 0.0), "both": (2, all, 0.0), "either": (2, any, 0.0), "noisy": (1, all, 0.1)}


def sentence(number: int) -> str:
    return f"Crate {number} is in the yard."


def row_of(trial: int, passages: int, sentences: int) -> pd.DataFrame:
    texts = [" ".join(map(sentence, range(at * sentences, (at + 1) * sentences))) for at in range(passages)]
    text = {"passages": texts} if passages > 1 else {"context": texts[0]}
    return qa.evaluate([{"id": str(trial), "question": QUESTION, "answers": "brass", "prediction": "brass"} | text])


def planted(plant: str, trial: int, sentences: int) -> tuple[Callable[[str, str], str], list[str]]:
    (count, needs, noise), chance = PLANTS[plant], random.Random(trial)
    causes = [sentence(number) for number in chance.sample(range(sentences), count)]

    def system(question: str, context: str) -> str:
        return "brass" if needs(cause in context for cause in causes) != (chance.random() < noise) else "iron"

    return system, causes


def trials(plant: str, numbers: range, passages: int = 1, sentences: int = 20) -> pd.DataFrame:
    """For each trial, whether every cause outranks every other sentence, and the cautions."""
    outcomes, row = [], row_of(0, passages, sentences)
    for trial in numbers:
        system, causes = planted(plant, trial, passages * sentences)
        table = qa.reliance(system, row, seed=trial).query("source == 'passage'")
        is_cause = table["text"].isin(causes)
        outcomes.append(
            (table["reliance"][is_cause].min() > table["reliance"][~is_cause].max(), table["caution"].iloc[0])
        )
    return pd.DataFrame(outcomes, columns=["on_top", "caution"])
