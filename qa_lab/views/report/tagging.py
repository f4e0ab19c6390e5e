"""The figures on what people made of the answers. Each person's tags on each system are counted apart.

`systems` has each system's rows as they were given, which is how the store knows them, under the name that is shown.
"""

from collections.abc import Iterator, Mapping

import pandas as pd

from qa_lab.core import roles
from qa_lab.tags.correction import corrected_score, judge_agreement
from qa_lab.tags.events import JUDGEMENTS, Event, State, losses_of
from qa_lab.tags.shares import current_tags, people_on, tag_shares
from qa_lab.tags.store import TagStore
from qa_lab.views.report.sections import Figures, leaders


def every_tag(systems: Mapping[str, pd.DataFrame], state: State) -> Iterator[tuple[str, str, Event]]:
    """Each tag or note, after its example's key and question. Samples with the same text show theirs on the first."""
    for name, rows in systems.items():
        seen = set()
        for key, question, loss in zip(rows.index, rows["question"], losses_of(rows), strict=True):
            if loss not in seen:
                seen.add(loss)
                tags = state.on(loss).values()
                yield from ((key, question, tag._replace(model=name)) for tag in tags if tag.category or tag.note)


def tallies(systems: Mapping[str, pd.DataFrame], state: State, seed: int) -> Iterator[Figures]:
    """A line's `tags` counts all in its category. Its `n` and `share` are of the random sample, if there is one."""
    for name, rows in systems.items():
        losses = roles.to_review(rows)
        for by in people_on(losses_of(rows), state):
            shares, tags = tag_shares(rows, state, by, seed), current_tags(losses_of(losses), state, by)
            table = shares.table.assign(tags=shares.counts).sort_values("tags", ascending=False, kind="stable")
            lines = table[table["tags"] > 0].reset_index().to_dict("records")
            for line in lines:
                line["meaning"] = state.categories[line["category"]]
                line["examples"] = losses.index[[bool(tag and tag.category == line["category"]) for tag in tags]]
            yield {
                "system": name,
                "shares": shares,
                "lines": lines,
                "top": leaders(lines, "n"),
                "of": len(losses),
                "noun": "loss" if roles.is_scored(losses).any() else "answer",
            }


def corrections(systems: Mapping[str, pd.DataFrame], store: TagStore, seed: int) -> Iterator[Figures]:
    for name, keyed in systems.items():
        rows = keyed.reset_index(drop=True)
        for by in people_on(losses_of(roles.exact_match_losses(rows)), store.state(), JUDGEMENTS):
            found = corrected_score(rows, store, seed, by).to_dict("records")[0]
            if found["n"] and pd.notna(found["score"]):
                is_judged = roles.is_judged(rows)
                differing = judge_agreement(rows, store, seed, by).disagreements.index if is_judged else []
                yield found | {"system": name, "by": by, "is_judged": is_judged, "differing": keyed.index[differing]}
