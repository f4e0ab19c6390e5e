import subprocess
import sys

import numpy as np

import qa_lab as qa
from qa_lab.core.protocol import AttentionMap, Explanation
from qa_lab.core.text import tokenize

MARKUP = "from $5 to $9 <b> </script> =1+1 <img src=x onerror=window.ran=1>"


def question(context, answers, start=None, **fields):
    return {"id": "q", "context": context, "question": "Which?", "answers": answers, "answer_start": start} | fields


def judged(context, answers, prediction, *, start=None, at=None, **fields):
    """The results row for one prediction, made at the offset `at`."""
    return qa.evaluate([question(context, answers, start, **fields)], {"q": {"text": prediction, "start": at}}).iloc[0]


LIGHTHOUSE = [
    "The Skerry lighthouse was built in 1874 by Martha Quill. It is 41 metres tall and stands on a granite reef.",
    "The lamp burned whale oil until 1921, when Tomas Reed fitted a bulb. The lighthouse is not open to visitors.",
    "A ferry from Norhaven passes twice a day, and takes 35 minutes.",
]


def lighthouse(*predictions, passages=LIGHTHOUSE, **fields):
    """A log of answers from the same retrieved passages, each to a question of its own."""
    asked = {"passages": passages} | fields
    return qa.evaluate(
        [
            asked | {"id": str(at), "question": "What is known about the lighthouse?" + " " * at, "prediction": text}
            for at, text in enumerate(predictions)
        ]
    )


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **options)


class Matcher:
    """A model with no TensorFlow in it: a word attends to its equals, and the answer is the passage's last word."""

    def __init__(self, name="matcher", strength=1.0):
        self.name, self.strength = name, strength

    def predict(self, examples):
        return [self.explain(example).answer for example in examples]

    def explain(self, example):
        passage, asked = tokenize(example.context), tokenize(example.question)
        words = [
            np.array([text[slice(*span)].lower() for span in spans])
            for text, spans in ((example.context, passage), (example.question, asked))
        ]
        same = self.strength * (words[0][:, None] == words[1])
        last = max(at for at, word in enumerate(words[0]) if word[0].isalnum())
        answer = qa.Answer(example.id, example.context[slice(*passage[last])], passage[last][0], 0.5)
        peak = 1.0 * (np.arange(len(passage)) == last)
        maps = [
            AttentionMap("passage to question", same, "passage", "question"),
            AttentionMap("question to passage", same.T / 2, "question", "passage"),
        ]
        return Explanation(answer, passage, asked, peak, peak, maps, peak, np.ones(len(asked)))


# Each passage, its gold, the prediction, and the prediction's offset.
AWKWARD = [
    ("😀 Oslo won", "Oslo", "won", 7),
    ("İzmir is big", "big", "is", 6),
    (" Ada wrote it.", "Ada", "it", 11),
    ("Tom  met Ann", "Ann", "met", 5),
    ("One.\r\nTwo cats.", "cats", "Two", 6),
    ("Rex bit Rex", "bit", "Rex", 8),
    ("वह हिन्दी बोलता है", "हिन्दी", "बोलता", 10),
    ("ولد في القاهرة أمس", "القاهرة", "أمس", 15),
    (MARKUP, "$5 to $9", "<b>", 14),
]


def awkward_results():
    data = [
        question(context, gold, context.index(gold), id=str(at), question=context)
        for at, (context, gold, _, _) in enumerate(AWKWARD)
    ]
    return qa.evaluate(
        data, {str(at): {"text": text, "start": start} for at, (_, _, text, start) in enumerate(AWKWARD)}
    )
