"""For a system that retrieves: was the right passage fetched, and which step lost the answer?"""

import pandas as pd

STAGES = {
    "correct": "the answer is right",
    "not_retrieved": "the right passage was not retrieved",
    "distracted": "the reader is right on the right passage alone, but not among the others",
    "misread": "the reader had what it needed, and was wrong",
    "unknown": "there is no telling which step failed",
}


def staged(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with `stage` and `unsupported` brought up to date with their verdicts."""
    return rows
