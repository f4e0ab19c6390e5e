"""How much of SQuAD dev the distractors apply to, and a random 50 of them to read."""

from collections import Counter
from random import Random

import qa_lab as qa
from benchmarks.common import real_data
from qa_lab.probes.distractors import Distractors
from qa_lab.results.sampling import draw, shuffled

SEED, TO_READ = 2, 50


def main() -> None:
    data = qa.load_dataset(real_data() / "squad/dev-v1.1.json.gz")
    distractors, rows = Distractors(data), shuffled(data, SEED).to_dict("records")
    sentences = [distractors.write(row, Random(draw(SEED, row["id"]))) for row in rows]
    pairs = list(zip(rows, sentences, strict=True))
    for outcome, n in Counter("written" if sentence else distractors.why_none(row) for row, sentence in pairs).items():
        print(f"{n / len(rows):6.1%} {outcome}")
    for number, (row, sentence) in enumerate([pair for pair in pairs if pair[1]][:TO_READ], start=1):
        print(f"\n{number}. {row['question']} ({row['answers'][0]})\n{sentence}")


if __name__ == "__main__":
    main()
