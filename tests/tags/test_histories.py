"""Two people do random things, each in a store of their own, and swap exports."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import qa_lab as qa
from tests.tags.tagging import folder_in_memory, send, without_golds

ROWS = without_golds(4)[["id", "context", "question", "model", "prediction", "em", "kind"]]
names = st.sampled_from(["boundary", "attention", "dates", "Dates", "edges"])
rows = st.sets(st.integers(0, 3), min_size=1, max_size=2).map(sorted)
texts = st.sampled_from(["", "odd", "=long"])
actions = st.one_of(
    st.tuples(st.just("tag"), rows, names | st.none()),
    st.tuples(st.just("note"), rows, texts),
    st.tuples(st.just("check"), rows, st.booleans()),
    st.tuples(st.just("add_category"), names, texts),
    st.tuples(st.just("rename_category"), names, names),
    st.tuples(st.just("remove_category"), names),
    st.just(("undo",)),
    st.just(("import",)),
)


def everything(store):
    state = store.state()
    judgements = {
        (action, loss, by): (event.category, event.note)
        for action, losses in state.judgements.items()
        for loss, people in losses.items()
        for by, event in people.items()
    }
    return list(state.categories.items()), judgements


@settings(max_examples=60, phases=[Phase.generate])  # shrinking a failure takes many minutes
@given(st.lists(st.tuples(st.sampled_from(["ada", "bo"]), actions), min_size=8, max_size=25))
def test_undo_restores_what_was_and_a_swap_gives_both_people_the_same_findings(steps):
    with folder_in_memory() as name:
        folder = Path(name)
        stores, before = {by: qa.TagStore(folder / f"{by}.db") for by in ("ada", "bo")}, {"ada": [], "bo": []}

        def receive(by):
            send(stores["bo" if by == "ada" else "ada"], stores[by], sent := folder / "sent.jsonl")
            sent.unlink()

        for by, (action, *arguments) in steps:
            store = stores[by]
            if action == "undo":
                if before[by]:
                    qa.TagStore(store.path).undo(by)
                    assert everything(store) == before[by].pop()
                continue
            was, events = everything(store), len(store.state().log)
            arguments = [ROWS.iloc[value] if isinstance(value, list) else value for value in arguments]
            with suppress(qa.InputError):
                receive(by) if action == "import" else getattr(store, action)(*arguments, by=by)
            if len(store.state().log) > events:
                before[by].append(was)
            assert everything(store) == everything(qa.TagStore(store.path))

        for store, by in zip(stores.values(), stores, strict=True):
            store.add_category("shared", by=by, rows=ROWS.iloc[0])
            receive(by)
        receive("ada")
        first, second = (store.to_frame().sort_values(["by", "id"], ignore_index=True) for store in stores.values())
        # Each store keeps its own spelling of a category that both people added.
        first, second = (tags.assign(category=tags["category"].str.casefold()) for tags in (first, second))
        pd.testing.assert_frame_equal(first, second)
        assert len({frozenset(map(str.casefold, store.categories)) for store in stores.values()}) == 1
        assert len({qa.agreement(ROWS, store, "ada", "bo")[:2] for store in stores.values()}) == 1
