"""One row's reliance: the rounds of calls that it takes, and what their answers show.

An inquiry is a generator. It yields each round's requests and is sent their answers, so many rows can share a batch.
"""

from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qa_lab.core import roles
from qa_lab.core.messages import InputError, counted
from qa_lab.core.protocol import Answer, Array, Model, Span, Unanswered, Weigher, content_hash
from qa_lab.core.text import tokenize, words
from qa_lab.probes.removals import design, effects, held_out_fit, is_exhaustive, lasso, without
from qa_lab.results.table import Scoring
from qa_lab.results.text_read import passage_spans, text_read
from qa_lab.scorers.grounding.claims import sentences_and_lines
from qa_lab.scorers.grounding.evidence import read as content_of
from qa_lab.scorers.judge.built_in import decide
from qa_lab.scorers.refusals import declines
from qa_lab.scorers.scorer import ACCEPT_FROM, Case

FEWEST_CALLS = 8
PASSAGES_LOOKED_INTO = 3
POOR_FIT = 0.1  # held-out R²
NO_CHANGE = 0.05  # as a share of what the whole input gives
TELLING = 10  # how many ordinary words count as much as one that tells

UNSTEADY = "it gives different answers to the same input, so the map is partly chance"
UNPREDICTIVE = "the map doesn't predict removals that it wasn't fitted on, so it means little"
FROM_MEMORY = "the answer survives with no passage at all, so it answered from memory"
UNMOVED = "no removal of sentences changed the answer"
QUESTION_ONLY = "it takes only the question, so no passage could be taken away"
NO_ANSWER = "it gave no answer to explain"


class Request(NamedTuple):
    context: str
    question: str
    weigh: str | None = None  # the answer whose probability is wanted, in place of the system's own answer
    turn: int = 0  # sets apart the calls that are repeated on purpose
    may_fail: bool = False


@dataclass(frozen=True)
class Reliance:
    answer: Answer
    parts: Mapping[str, Sequence[tuple[Span, float]]]  # of the passage, and of the question
    cautions: Sequence[str]


Rounds = Generator[list[Request], list[Answer], Any]


class Inquiry:
    def __init__(self, model: Model, row: Mapping[str, Any], calls: int, seed: int, scoring: Scoring) -> None:
        self._model, self._row, self._scoring, self._weighs = model, row, scoring, isinstance(model, Weigher)
        self._calls, self._left, self._rechecks = calls, calls, calls // 16
        self._context, self._question = text_read(row), row["question"]
        self._random = np.random.default_rng([seed, int(content_hash(self._context, self._question), 16)])
        self._cautions: list[str] = []
        self._failed = 0
        if self._context and not getattr(model, "reads_context", True):
            if roles.retrieved(row) is not None:
                raise self._not_a_reader()
            self._context, self._cautions = "", [QUESTION_ONLY]

    def rounds(self) -> Rounds:
        sentences = list(sentences_and_lines(self._context, 0, len(self._context)))
        asked = [span for span in tokenize(self._question) if words(self._question[slice(*span)])]
        yield from self._find_answer()
        if isinstance(self._answer, Unanswered) or np.isnan(self._level):
            of_sentences, of_words = np.full(len(sentences), np.nan), np.full(len(asked), np.nan)
            self._cautions.append(": ".join(filter(None, [NO_ANSWER, self._answer.extras.get("error")])))
        else:
            # What a model cut off must stay out, or a removal would let it in.
            self._context = self._context[: self._answer.extras.get("characters_read")]
            read = [span for span in sentences if span[0] < len(self._context)]
            spare = self._left - 2 * self._rechecks - 2 ** len(read) - 2  # once every set of sentences is paid for
            of_words = yield from self._weigh_words(asked, max(self._calls // 3, spare))
            of_sentences = np.zeros(len(sentences))
            if read:
                of_sentences[: len(read)] = yield from self._weigh_sentences(read)
            if self._failed:
                self._cautions.append(f"the map leaves out {counted(self._failed, 'call')} that failed")
        parts = {"passage": zip(sentences, of_sentences, strict=True), "question": zip(asked, of_words, strict=True)}
        listed = {source: [(span, round(value, 6) + 0.0) for span, value in pairs] for source, pairs in parts.items()}
        return Reliance(self._answer, listed, list(dict.fromkeys(self._cautions)))

    def _find_answer(self) -> Rounds:
        """The answer to explain: the most typical of a few tries. `_level` is how much of it the whole input gives."""
        whole = Request(self._context, self._question)
        tries = yield from self._ask([whole])
        if tries[0].passages is not None:
            raise self._not_a_reader()
        if not self._weighs:
            tries += yield from self._ask([whole._replace(turn=turn) for turn in (1, 2)[: self._calls // 8]])
            if self._differ(tries) and self._calls >= 24:
                tries += yield from self._ask([whole._replace(turn=turn) for turn in (3, 4)])
        if self._differ(tries):
            self._cautions.append(UNSTEADY)
        answered = [answer for answer in tries if not isinstance(answer, Unanswered)] or tries
        self._answer = max(answered, key=lambda answer: sum(self._likeness(answer, other) for other in answered))
        if self._weighs:
            (self._level,) = yield from self._survival([whole])
        else:
            self._level = np.mean([self._likeness(self._answer, answer) for answer in answered])

    def _weigh_words(self, spans: list[Span], calls: int) -> Rounds:
        """One at a time, since half a question is no longer one. If the calls are too few, neighbours go together."""
        if len(spans) < 2:
            return np.full(len(spans), np.nan)
        runs = np.array_split(np.array(spans), min(calls, len(spans)))
        requests = [Request(self._context, without(self._question, run.tolist())) for run in runs]
        survived = yield from self._survival(requests)
        # A word's score rests on one call, so a change is believed only if it happens again.
        for turn in range(1, 1 if self._weighs else 3):
            changed = np.argsort(survived)[: min((survived < self._level).sum(), self._rechecks)]
            again = yield from self._survival([requests[at]._replace(turn=turn) for at in changed])
            if (np.abs(again - survived[changed]) > 0).any():
                self._cautions.append(UNSTEADY)
            survived[changed] = np.fmax(survived[changed], again)
            if UNSTEADY not in self._cautions:
                break
        return np.repeat(self._level - survived, list(map(len, runs)))

    def _weigh_sentences(self, spans: list[Span]) -> Rounds:
        """A unit is a sentence, or a whole retrieved passage that wasn't looked into."""

        def ask(more: Array) -> Rounds:
            more = more[more.any(axis=1)]
            texts = (without(self._context, np.array(spans)[~row].tolist()) for row in more)
            found = yield from self._survival([Request(text, self._question) for text in texts])
            return np.vstack([kept, more[~np.isnan(found)]]), np.append(survived, found[~np.isnan(found)])

        bare = yield from self._with_no_passage()
        kept, survived = np.ones((1, len(spans)), bool), np.array([self._level])
        units, open_ = np.arange(len(spans)), np.ones(len(spans), bool)
        starts = [start for start, _ in passage_spans(roles.retrieved(self._row) or [])]
        passages = np.unique(np.searchsorted(starts, [start for start, _ in spans], "right"), return_inverse=True)[1]
        if len(spans) > self._left >= FEWEST_CALLS and passages[-1] >= PASSAGES_LOOKED_INTO:
            kept, survived = yield from ask(design(passages[-1] + 1, self._left // 2, self._random)[:, passages])
            weights = np.abs(lasso(kept[:, np.unique(passages, return_index=True)[1]], survived))
            open_ = np.isin(passages, np.argsort(-weights)[: min(PASSAGES_LOOKED_INTO, np.count_nonzero(weights))])
            units = np.where(open_, units, -1 - passages)

        is_sample = not (open_.all() and is_exhaustive(len(spans), self._left))
        chosen = design(int(open_.sum()), self._left, self._random)
        last = np.ones((len(chosen), len(spans)), bool)
        last[:, open_] = chosen
        kept, survived = yield from ask(last)
        _, columns, unit_of, sizes = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
        if len(survived) == 1 < len(spans):  # every call failed
            return np.full(len(spans), np.nan)
        # A refusal to answer with no passage can outweigh every change of words, so it counts only if there are none.
        if not is_sample and (self._weighs or not self._varies(survived)):
            kept, survived = np.vstack([kept, np.zeros(len(spans), bool)]), np.append(survived, bare)
        if not self._varies(survived):
            self._cautions += [UNMOVED] * (FROM_MEMORY not in self._cautions)
        elif is_sample and held_out_fit(kept[:, columns], survived) < POOR_FIT:
            self._cautions.append(UNPREDICTIVE)
        return (effects(kept[:, columns], survived) / sizes)[unit_of]

    def _with_no_passage(self) -> Rounds:
        """How much of the answer survives. A system that fails with no passage is taken to give no answer."""
        bare = Request("", self._question, may_fail=True)
        (answer,) = yield from self._ask([bare])
        if isinstance(answer, Unanswered):
            return self._level * (not self._answer.text)
        if self._says_the_same(answer):
            (answer,) = [answer] if self._weighs else (yield from self._ask([bare._replace(turn=1)]))
            self._cautions.append(FROM_MEMORY if self._says_the_same(answer) else UNSTEADY)
        if not self._weighs:
            return self._likeness(self._answer, answer)
        return np.nan_to_num((yield from self._survival([bare]))[0])

    def _survival(self, requests: list[Request]) -> Rounds:
        """For each request, the answer's probability, or else how like it the new answer is. NaN if the call failed."""
        wanted = self._answer.text if self._weighs else None
        answers = yield from self._ask([request._replace(weigh=wanted) for request in requests])
        failed = [isinstance(answer, Unanswered) and "error" in answer.extras for answer in answers]
        self._failed += sum(failed)
        values = [answer.confidence if self._weighs else self._likeness(self._answer, answer) for answer in answers]
        return np.where(failed, np.nan, np.array(values, float))

    def _ask(self, requests: list[Request]) -> Rounds:
        self._left -= len(requests)
        return (yield requests)

    def _varies(self, survived: Array) -> bool:
        return bool(np.ptp(survived) > NO_CHANGE * self._level)

    def _final(self, answer: Answer) -> str:
        return answer.text and self._scoring.finder.find(answer.text)

    def _likeness(self, first: Answer, second: Answer) -> float:
        """F1 over their words, in which those that only dress an answer up count for little."""
        texts = [self._final(answer).strip() for answer in (first, second)]
        own, other = (_weighted_words(text, self._question) for text in texts)
        if texts[0] == texts[1] or not own or not other:
            return float(texts[0] == texts[1])
        return 2 * (own & other).total() / (own.total() + other.total())

    def _differ(self, answers: Sequence[Answer]) -> bool:
        worked = [answer for answer in answers if "error" not in answer.extras]
        return any(self._likeness(worked[0], answer) < 1 for answer in worked)

    def _says_the_same(self, other: Answer) -> bool:
        """In the same words, or with others round them that the judge accepts. A refusal is nothing to remember."""
        own, given = self._final(self._answer), self._final(other)
        if not own.strip() or any(declines(text, self._scoring.refusals) for text in (own, given)):
            return False
        has_all = set(words(own.casefold())) <= set(words(f"{self._question} {given}".casefold()))
        return self._likeness(self._answer, other) == 1 or (
            has_all and next(decide([Case("", self._question, (own,), given)])).score >= ACCEPT_FROM
        )

    def _not_a_reader(self) -> InputError:
        return InputError(
            f"{self._model.name} fetches its own passages, so none can be taken away from it. Give its reader: "
            "a function(question, context) that answers from the text that it is given."
        )


def _weighted_words(answer: str, question: str) -> Counter[str]:
    """A word tells if it has content that the question lacks, or is yes or no."""
    asked = content_of(question).keys
    new = " ".join(word.written for word in content_of(answer).words if word.key not in asked)
    telling = {"yes", "no", *words(new.casefold())}
    return Counter({word: TELLING if word in telling else 1 for word in words(answer.casefold())})
