"""The examples that a report carries: cards, and attention on the first few, compressed to fit a size budget."""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.messages import require_choice
from qa_lab.core.text import tokenize
from qa_lab.results.sampling import shuffled
from qa_lab.stats.repeats import in_turns
from qa_lab.tags.events import Event
from qa_lab.views.assets import render
from qa_lab.views.attention.data import attention_state
from qa_lab.views.attention.pictures import RELIANCE, Choice
from qa_lab.views.attention.sources import Called, NoAnswer, Source, drawn
from qa_lab.views.cards.cards import card
from qa_lab.views.cards.marking import ROOMY, Folding
from qa_lab.views.systems import row_as_read

BUDGET_BYTES = 4_400_000
MOST_UNPACKED_CHARACTERS = 40_000_000  # what a phone's browser is asked to hold
FOLDED_CHARACTERS = 8_000_000  # shared among the folded passages; about as much as the budget takes
SHORTEST_FOLD = 120
OF_EACH_SELECTION = 5
PREVIEW_CARDS, PREVIEW_CARD_BYTES = 3, 80_000
MOST_WITH_ATTENTION, ATTENTION_BYTES = 25, 600_000
MOST_TOKENS = 2_500  # self-attention takes memory by the square of this


class Example(NamedTuple):
    key: str
    html: str
    group: int
    place: int  # in the order of display


class Examples(NamedTuple):
    held: int
    packed: str
    preview: list[str]  # the first few cards, for a viewer that runs no script


class Attention(NamedTuple):
    states: dict[str, Any]  # by key
    left_out: Counter[str]  # by reason


class Selections(dict[tuple[str, str, frozenset[str]], int]):
    """The sets of examples that the text links to, each with its number. They are also the filter's menu."""

    def link(self, group: str, label: str, keys: Iterable[str]) -> int:
        return self.setdefault((group, label, frozenset(keys)), len(self))


def attention_on(rows: pd.DataFrame, source: Source | None, name: str | None) -> Attention:
    """`name` is the map's, if it is not to be the system's first."""
    attention, size, readable = Attention({}, Counter()), 0, {}
    if source is None:
        return attention
    for position, key in enumerate(rows.index[:MOST_WITH_ATTENTION]):
        row = row_as_read(rows, position)
        if not row["context"].strip():
            attention.left_out["there was no passage to read"] += 1
        elif len(tokenize(row["context"])) > MOST_TOKENS:
            attention.left_out[f"the text read has over {MOST_TOKENS:,} words and symbols"] += 1
        else:
            readable[key] = row
    if name and readable:
        require_choice("map", name, source.maps(next(iter(readable.values()))))
    if isinstance(source, Called) and (source.calls or name == RELIANCE):
        source.prepare(list(readable.values()))
    for key, row in readable.items():
        try:
            state = attention_state(row, drawn([source], row, [Choice(name)]))
        except NoAnswer:
            attention.left_out["it gave no answer"] += 1
            continue
        if (size := size + len(json.dumps(state))) > ATTENTION_BYTES:
            break
        attention.states[key] = state
    return attention


def in_order_shown(tables: Sequence[pd.DataFrame], tags: Mapping[str, Sequence[Event]]) -> pd.DataFrame:
    """The first system's rows, and any others that are tagged: tagged ones, then losses, then the rest, at random."""
    rows = pd.concat([tables[0], *(other[other.index.isin(tags)] for other in tables[1:])])
    rows = in_turns(shuffled(rows[~rows.index.duplicated()], 0))
    return rows.iloc[np.lexsort([~roles.is_loss(rows), ~rows.index.isin(tags)])]


def fit_examples(
    rows: pd.DataFrame,
    tables: Sequence[pd.DataFrame],
    tags: Mapping[str, Sequence[Event]],
    selections: Selections,
    attention: Mapping[str, Any],
) -> Examples:
    """As many of the rows as fit the budget, with what the page's script needs to filter them."""
    wanted = _by_priority(rows, tables, {*tags, *attention}, selections)
    examples = list(_rendered(rows, wanted, tables, tags))
    while len(packed := _packed(examples, selections, attention)) > BUDGET_BYTES and examples:
        examples = examples[: int(0.97 * len(examples) * BUDGET_BYTES / len(packed))]
    first = [example.html for example in sorted(examples, key=lambda example: example.place)[:PREVIEW_CARDS]]
    preview = [html for html in first if len(html.encode(errors="replace")) < PREVIEW_CARD_BYTES]
    return Examples(len(examples), packed, preview)


def _by_priority(
    rows: pd.DataFrame, tables: Sequence[pd.DataFrame], special: set[str], selections: Selections
) -> list[int]:
    """A few of each selection, so that no link leads nowhere. Then the questions that any system loses, at random,
    which keeps the same share of the fixed as of the broken. Then the rest.
    """
    at_random = shuffled(pd.DataFrame({"id": rows.index}, dtype=object), 0)["id"]
    lost = [key for table in tables for key in table.index[roles.is_loss(table)].tolist()]
    turn = np.where(at_random.isin(special), 1, np.where(at_random.isin(lost), OF_EACH_SELECTION, np.inf))
    for _, _, keys in selections:
        first = np.flatnonzero(at_random.isin(keys))[:OF_EACH_SELECTION]
        turn[first] = np.minimum(turn[first], np.arange(len(first)))
    return at_random.index[np.argsort(turn, kind="stable")].tolist()


def _rendered(
    rows: pd.DataFrame, places: Sequence[int], tables: Sequence[pd.DataFrame], tags: Mapping[str, Sequence[Event]]
) -> Iterator[Example]:
    # A long document has up to three folds: before, between and after its marks.
    folds = rows["passages"].str.len().sum() if roles.retrieves(rows) else 3 * len(rows)
    folding = Folding(int(np.clip(FOLDED_CHARACTERS / max(folds, 1), SHORTEST_FOLD, ROOMY.holds)))
    records = roles.records(rows, rows.columns.drop("before_prediction", errors="ignore"))
    answers = [dict(zip(table.index, roles.records(table, table.columns), strict=True)) for table in tables[1:]]
    keys, groups, characters = rows.index.tolist(), roles.groups(rows), 0
    for place in places:
        row, key = records[place], keys[place]
        others = [by_key.get(key) or by_key[row["id"]] for by_key in answers if row["id"] in by_key]
        shown = card(row, others=[other for other in others if other["model"] != row["model"]], folding=folding)
        html = render("report/example.html", card=shown, tags=tags.get(key, ()))
        if (characters := characters + len(html)) > MOST_UNPACKED_CHARACTERS:
            return
        yield Example(key, html, int(groups[place]), place)


def _packed(examples: Sequence[Example], selections: Selections, attention: Mapping[str, Any]) -> str:
    # Cards that share a passage go side by side, where compression stores it only once.
    examples = sorted(examples, key=lambda example: example.group)
    shown = [(at, examples[at].key) for at in sorted(range(len(examples)), key=lambda at: examples[at].place)]
    data = {
        "cards": [example.html for example in examples],
        "attention": {at: attention[key] for at, key in shown if key in attention},
        "selections": [
            {"group": group, "label": label, "total": len(keys), "cards": [at for at, key in shown if key in keys]}
            for group, label, keys in selections
        ],
    }
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), compresslevel=6, mtime=0)).decode()
