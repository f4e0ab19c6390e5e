"""One row's reliance: the rounds of calls that it takes, and what their answers show.

An inquiry is a generator. It yields each round's requests and is sent their answers, so many rows can share a batch.
"""

from collections import Counter
from collections.abc import Generator, Mapping
from functools import lru_cache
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
ONE_WORD = "the question has only one word, so that could not be taken away"
NO_ANSWER = "it gave no answer to explain"


class Request(NamedTuple):
    context: str
    question: str
    weigh: str | None = None  # the answer whose probability is wanted, in place of the system's own answer
    turn: int = 0  # sets apart the calls that are repeated on purpose
    may_fail: bool = False


class Part(NamedTuple):
    source: str  # passage or question
    start: int
    end: int
    text: str
    reliance: float  # NaN if it could not be measured


class Reliance(NamedTuple):
    answer: Answer
    parts: list[Part]
    cautions: list[str]


Rounds = Generator[list[Request], list[Answer], Any]


class Inquiry:
    """What survives of an answer is its probability, if the model can weigh it, or else its likeness to the new one.

    A model that weighs is steady, so it is never asked anything twice.
    """

    def __init__(self, model: Model, row: Mapping[str, Any], calls: int, seed: int, scoring: Scoring) -> None:
        self._model, self._retrieved, self._scoring = model, roles.retrieved(row), scoring
        self._calls, self._left, self._rechecks, self._failed = calls, calls, calls // 16, 0
        self._context, self._question = text_read(row), row["question"]
        self._random = np.random.default_rng([seed, int(content_hash(self._context, self._question), 16)])
        self._weighs, self._cautions = isinstance(model, Weigher), list[str]()

    def rounds(self) -> Rounds:
        if self._context and not getattr(self._model, "reads_context", True):
            self._require_a_reader(self._retrieved)
            self._context, self._cautions = "", [QUESTION_ONLY]
        sentences = list(sentences_and_lines(self._context, 0, len(self._context)))
        asked = [span for span in tokenize(self._question) if words(self._question[slice(*span)])]
        parts = [Part("passage", *span, self._context[slice(*span)], np.nan) for span in sentences]
        parts += [Part("question", *span, self._question[slice(*span)], np.nan) for span in asked]

        whole = Request(self._context, self._question)
        (self._answer,) = yield from self._ask([whole])
        self._require_a_reader(self._answer.passages)
        self._level = (yield from self._survival([whole]))[0] if self._weighs else (yield from self._settle(whole))
        if isinstance(self._answer, Unanswered) or np.isnan(self._level):
            self._cautions.append(": ".join(filter(None, [NO_ANSWER, self._answer.extras.get("error")])))
            return Reliance(self._answer, parts, self._cautions)

        # What a model cut off must stay out, or a removal would let it in.
        self._context = self._context[: self._answer.extras.get("characters_read")]
        read = [span for span in sentences if span[0] < len(self._context)]
        spare = self._left - 2 * self._rechecks - 2 ** len(read) - 2  # once every set of sentences is paid for
        of_words = yield from self._weigh_words(asked, max(self._calls // 3, spare))
        of_sentences = np.zeros(len(sentences))
        if read:
            of_sentences[: len(read)] = yield from self._weigh_sentences(np.array(read))
        if self._failed:
            self._cautions.append(f"the map leaves out {counted(self._failed, 'call')} that failed")
        values = np.append(of_sentences, of_words).round(6) + 0.0  # with no minus sign on a zero
        parts = [part._replace(reliance=value) for part, value in zip(parts, values, strict=True)]
        return Reliance(self._answer, parts, list(dict.fromkeys(self._cautions)))

    def _settle(self, whole: Request) -> Rounds:
        """Make the answer the most typical of a few tries, and say how much of it the whole input gives."""
        tries = [self._answer]
        tries += yield from self._ask([whole._replace(turn=turn) for turn in (1, 2)[: self._calls // 8]])
        worked = [answer for answer in tries if "error" not in answer.extras]
        if any(self._likeness(worked[0], answer) < 1 for answer in worked):
            self._cautions.append(UNSTEADY)
            tries += yield from self._ask([whole._replace(turn=turn) for turn in (3, 4) if self._calls >= 24])
        answered = [answer for answer in tries if not isinstance(answer, Unanswered)] or tries
        self._answer = max(answered, key=lambda answer: sum(self._likeness(answer, other) for other in answered))
        return np.mean([self._likeness(self._answer, answer) for answer in answered])

    def _weigh_words(self, spans: list[Span], calls: int) -> Rounds:
        """One at a time, since half a question is no longer one. If the calls are too few, neighbours go together."""
        if len(spans) < 2:
            self._cautions += [ONE_WORD] * len(spans)
            return np.full(len(spans), np.nan)
        runs = np.array_split(np.array(spans), min(calls, len(spans)))
        requests = [Request(self._context, without(self._question, run.tolist())) for run in runs]
        survived = yield from self._survival(requests)
        # A word's score rests on one call, so a change is believed only if it happens again.
        for turn in () if self._weighs else (1, 2):
            changed = np.argsort(survived)[: min((survived < self._level).sum(), self._rechecks)]
            again = yield from self._survival([requests[at]._replace(turn=turn) for at in changed])
            if (np.abs(again - survived[changed]) > 0).any():
                self._cautions.append(UNSTEADY)
            survived[changed] = np.fmax(survived[changed], again)
            if UNSTEADY not in self._cautions:
                break
        return np.repeat(self._level - survived, list(map(len, runs)))

    def _weigh_sentences(self, spans: Array) -> Rounds:
        """A unit is a sentence, or a whole retrieved passage that wasn't looked into."""
        bare = yield from self._with_no_passage()
        self._kept, self._survived = np.ones((1, len(spans)), bool), np.array([self._level])
        units = yield from self._units(spans)
        is_open = units >= 0
        is_sample = not (is_open.all() and is_exhaustive(len(spans), self._left))
        chosen = design(int(is_open.sum()), self._left, self._random)
        designed = np.ones((len(chosen), len(spans)), bool)
        designed[:, is_open] = chosen
        yield from self._try_keeping(spans, designed)

        kept, survived = self._kept, self._survived
        always_failed = kept.all(axis=0) & (len(spans) > 1)  # every call that went without that sentence
        if always_failed.all():
            return np.full(len(spans), np.nan)
        # A refusal to answer with no passage can outweigh every change of words, so it counts only if there are none.
        if not is_sample and (self._weighs or not self._varies(survived)):
            kept, survived = np.vstack([kept, np.zeros(len(spans), bool)]), np.append(survived, bare)
        _, columns, unit_of, sizes = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
        if not self._varies(survived):
            self._cautions += [UNMOVED] * (FROM_MEMORY not in self._cautions)
        elif is_sample and held_out_fit(kept[:, columns], survived) < POOR_FIT:
            self._cautions.append(UNPREDICTIVE)
        return np.where(always_failed, np.nan, (effects(kept[:, columns], survived) / sizes)[unit_of])

    def _units(self, spans: Array) -> Rounds:
        """Each sentence's unit, which is negative for a whole passage. Among many, half of the calls find the best."""
        ranks = np.searchsorted([start for start, _ in passage_spans(self._retrieved or [])], spans[:, 0], "right")
        _, firsts, passages = np.unique(ranks, return_index=True, return_inverse=True)
        if not len(spans) > self._left >= FEWEST_CALLS or len(firsts) <= PASSAGES_LOOKED_INTO:
            return np.arange(len(spans))
        yield from self._try_keeping(spans, design(len(firsts), self._left // 2, self._random)[:, passages])
        weights = np.abs(lasso(self._kept[:, firsts], self._survived))
        best = np.argsort(-weights)[: min(PASSAGES_LOOKED_INTO, np.count_nonzero(weights))]
        return np.where(np.isin(passages, best), np.arange(len(spans)), -1 - passages)

    def _try_keeping(self, spans: Array, kept: Array) -> Rounds:
        """Ask with each row's sentences, and add the calls that worked to `_kept` and `_survived`."""
        kept = kept[kept.any(axis=1)]
        texts = (without(self._context, spans[~row].tolist()) for row in kept)
        survived = yield from self._survival([Request(text, self._question) for text in texts])
        worked = ~np.isnan(survived)
        self._kept, self._survived = np.vstack([self._kept, kept[worked]]), np.append(self._survived, survived[worked])

    def _with_no_passage(self) -> Rounds:
        """How much of the answer survives. A system that fails with no passage is taken to give no answer."""
        bare = Request("", self._question, may_fail=True)
        (answer,) = yield from self._ask([bare])
        if isinstance(answer, Unanswered):
            return self._level * (not self._answer.text)
        if self._says_the_same(answer):
            (answer,) = [answer] if self._weighs else (yield from self._ask([bare._replace(turn=1)]))
            self._cautions.append(FROM_MEMORY if self._says_the_same(answer) else UNSTEADY)
        if self._weighs:
            return np.nan_to_num((yield from self._survival([bare]))[0])
        return self._likeness(self._answer, answer)

    def _survival(self, requests: list[Request]) -> Rounds:
        """How much of the answer each request leaves, or NaN if its call failed."""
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
        return answer.text and self._scoring.finder.find(answer.text).strip()

    def _likeness(self, first: Answer, second: Answer) -> float:
        """F1 over their words, in which those that only dress an answer up count for little."""
        texts = self._final(first), self._final(second)
        own, other = (_weighted_words(text, self._question) for text in texts)
        if texts[0] == texts[1] or not own or not other:
            return float(texts[0] == texts[1])
        return 2 * (own & other).total() / (own.total() + other.total())

    def _says_the_same(self, other: Answer) -> bool:
        """In the same words, or with others round them that the judge accepts. A refusal is nothing to remember."""
        own, given = self._final(self._answer), self._final(other)
        if not own or any(declines(text, self._scoring.refusals) for text in (own, given)):
            return False
        has_all = set(words(own.casefold())) <= set(words(f"{self._question} {given}".casefold()))
        return self._likeness(self._answer, other) == 1 or (
            has_all and next(decide([Case("", self._question, (own,), given)])).score >= ACCEPT_FROM
        )

    def _require_a_reader(self, fetched: object) -> None:
        if fetched is not None:
            raise InputError(
                f"{self._model.name} fetches its own passages, so none can be taken away from it. Give its reader: "
                "a function(question, context) that answers from the text that it is given."
            )


@lru_cache(maxsize=256)
def _weighted_words(answer: str, question: str) -> Counter[str]:
    """A word tells if it has content that the question lacks, or is yes or no."""
    asked = content_of(question).keys
    new = " ".join(word.written for word in content_of(answer).words if word.key not in asked)
    telling = {"yes", "no", *words(new.casefold())}
    return Counter({word: TELLING if word in telling else 1 for word in words(answer.casefold())})
