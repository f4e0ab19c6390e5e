"""The figures on what people made of the answers. Each person's tags on each system are counted apart.

`systems` has each system's rows as they were given, which is how the store knows them, under the name that is shown.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.protocol import Array
from qa_lab.results.grounding import by_grounding
from qa_lab.results.judging import without_verdicts
from qa_lab.results.sampling import Draw
from qa_lab.stats.conditions import slices_of
from qa_lab.stats.finder import feature_columns, find_worst
from qa_lab.stats.slices import metrics_of
from qa_lab.tags.correction import corrected_score, judge_agreement, judgements_of
from qa_lab.tags.events import CHECKS, UNRECORDED, Event, losses_of
from qa_lab.tags.samples import Pool
from qa_lab.tags.shares import Tally, drawn_in_words, pool_of, share_table, tally
from qa_lab.tags.state import State
from qa_lab.tags.store import TagStore
from qa_lab.views.report.sections import Figures, leaders


def person(name: str, article: str = "the") -> str:
    """A notebook signs tags "me" until it is given a name, which means nothing to the report's reader."""
    return f"{article} author" if name == "me" else name


def every_tag(systems: Mapping[str, pd.DataFrame], state: State) -> Iterator[tuple[str, str, Event]]:
    """Each tag, note or check, after its example's key and question. Like samples show theirs on the first."""
    for (name, rows), action in product(systems.items(), ("tag", *CHECKS)):
        seen = set()
        for key, question, loss in zip(rows.index, rows["question"], losses_of(rows, action), strict=True):
            if loss not in seen:
                seen.add(loss)
                tags = (tag for tag in state.on(loss, action).values() if tag.says_something)
                yield from ((key, question, tag._replace(model=name, by=person(tag.by))) for tag in tags)


def tallies(systems: Mapping[str, pd.DataFrame], state: State, seed: int | None) -> Iterator[Figures]:
    """For each system and person, the whole table's tally, and then that of each slice that they sampled."""
    for name, rows in systems.items():
        pool = pool_of(rows)
        for by in state.people_on(pool.losses):
            whole = tally(pool, state, by, seed)
            yield _figures(name, rows, pool, whole, state, "")
            for query, part in _slices_drawn_from(rows, pool.to_review, state, by):
                own = pool_of(part)
                found = tally(own, state, by, seed)
                if found.draw and not (whole.draw and whole.draw.of == found.draw.of):
                    yield _figures(name, part, own, found, state, query)


def _figures(system: str, rows: pd.DataFrame, pool: Pool, found: Tally, state: State, query: str) -> Figures:
    """A line's `tags` counts all in its category. Its `n` and `share` are of the random sample, if there is one."""
    counts = Counter(found.categories(found.every))
    table = share_table(found.categories(found.read if found.draw else found.every), state, is_random=bool(found.draw))
    lines = [line | {"tags": counts[line["category"]]} for line in table.reset_index().to_dict("records")]
    lines = sorted((line for line in lines if line["tags"]), key=lambda line: (-line["n"], -line["tags"]))
    for line in lines:
        line["meaning"] = state.categories[line["category"]]
        line["examples"] = rows.index[pool.to_review & [tag.category == line["category"] for tag in found.tags]]
    return {
        "system": system,
        "by": found.by,
        "drawn": found.draw and drawn_in_words(found.draw._replace(slice=""), len(found.read), pool.noun),
        "slice": query,
        "remarks": found.remarks,
        "lines": lines,
        "top": leaders(lines, "n"),
        "noun": pool.noun,
    }


def _slices_drawn_from(rows: pd.DataFrame, is_loss: Array, state: State, by: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Candidates, among the slices that the explorer offers. A stored query is never run, as a colleague wrote it."""
    draws = [Draw.from_text(text) for text in state.recorded(by, "tag") if text != UNRECORDED]
    ids = rows["id"].to_numpy()
    if not (sizes := {draw.of for draw in draws if draw.slice and draw.of < len(set(ids[is_loss]))}):
        return
    columns = [*feature_columns(rows), "kind", *["stage"] * roles.retrieves(rows)]
    parts = [part for column in columns for part in slices_of(rows, column)]
    seen = set()
    for part in parts + (find_worst(rows)[1] if metrics_of(rows) else []):
        if len(held := frozenset(ids[part.mask & is_loss])) in sizes and held not in seen:
            seen.add(held)
            yield part.query, rows[part.mask]


def corrections(systems: Mapping[str, pd.DataFrame], store: TagStore, seed: int | None) -> Iterator[Figures]:
    rated = {name: without_verdicts(rows) if roles.is_by_grounding(rows) else rows for name, rows in systems.items()}
    return _corrected(rated, store, seed)


def support(systems: Mapping[str, pd.DataFrame], store: TagStore, seed: int | None) -> Iterator[Figures]:
    checked = {name: by_grounding(rows) for name, rows in systems.items() if roles.has_grounding(rows)}
    return _corrected(checked, store, seed)


def _corrected(systems: Mapping[str, pd.DataFrame], store: TagStore, seed: int | None) -> Iterator[Figures]:
    for name, keyed in systems.items():
        rows = keyed.reset_index(drop=True)
        for by in store.state().people_on(*judgements_of(rows)):
            found = corrected_score(rows, store, seed, by).to_dict("records")[0]
            if found["n"] and pd.notna(found["score"]):
                is_judged = roles.is_judged(rows)
                differing = judge_agreement(rows, store, seed, by).disagreements.index if is_judged else []
                yield found | {"system": name, "by": by, "is_judged": is_judged, "differing": keyed.index[differing]}
