import json
from pathlib import Path

from ragas import EvaluationDataset, SingleTurnSample, evaluate
from ragas.metrics import ExactMatch, IDBasedContextRecall, NonLLMStringSimilarity

rows = [json.loads(line) for line in Path("questions.jsonl").read_text("utf-8").splitlines()]
dataset = EvaluationDataset(
    [
        SingleTurnSample(
            user_input=row["question"],
            retrieved_contexts=list(row["retrieved"].values()),
            retrieved_context_ids=list(row["retrieved"]),
            reference_contexts=list(row["needed"].values()) or None,
            reference_context_ids=list(row["needed"]) or None,
            response=row["replies"][0],
            reference=row["golds"][0] if row["golds"] else None,
        )
        for row in rows
    ]
)
dataset.to_jsonl("ragas_dataset.jsonl")
evaluate(dataset, [ExactMatch(), NonLLMStringSimilarity(), IDBasedContextRecall()]).to_pandas().to_csv(
    "ragas_results.csv"
)
