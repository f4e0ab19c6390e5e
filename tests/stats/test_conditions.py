"""A slice's query selects its rows, and its words describe them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.stats.conditions import slices_of

STEPS = pd.Series(np.arange(24) % 4).mask(np.arange(24) == 5)
DATES = pd.Timestamp("2024-03-30") + pd.to_timedelta(STEPS * 12, "h")
COLUMNS = {
    "datetime": DATES,
    "time zone": DATES.dt.tz_localize("Europe/Oslo"),
    "date": DATES.dt.date,
    "period": DATES.dt.to_period("D"),
    "timedelta": pd.to_timedelta(STEPS, "D"),
    "cut": pd.cut(STEPS, [-1, 1, 10]),
    "category": STEPS.map("level {}".format).astype("category"),
    "nullable integer": STEPS.astype("Int64"),
    "nullable boolean": STEPS.astype("Int64") > 1,
    "nullable range": pd.Series([*range(23), None], dtype="Int64"),
    "float32": pd.Series(np.arange(24) / 10, dtype="float32"),
    "infinite": pd.Series([*range(12), *[np.inf] * 12]),
    "decimal": pd.Series([Decimal("0.1"), Decimal("2")] * 12),
    "mixed": pd.Series([1, "one", 2.5, None] * 6),
}


def assert_queries_select_their_rows(table, column):
    parts = slices_of(table, column)
    assert len(parts) > 1 and sum(part.mask for part in parts).tolist() == [1] * len(table)
    for part in parts:
        assert table.query(part.query).index.tolist() == table.index[part.mask].tolist(), part.query
        assert len(table[part.mask].query(part.query)) == part.mask.sum(), part.query


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_query_selects_its_slice_whatever_the_type(results, kind):
    assert_queries_select_their_rows(results[:24].assign(mine=COLUMNS[kind]), "mine")


@pytest.mark.parametrize(
    "name", [2024, 0.5, ("a", 1), "a`b", "two\nlines", "µm", "it's #1", "None", "inf", "index", ""]
)
def test_a_query_selects_its_slice_whatever_the_name(results, name):
    table = results[:24].copy()
    table[name] = STEPS
    assert_queries_select_their_rows(table, name)
    assert qa.scores(table, name)["n"].tolist() == [6, 5, 6, 6, 1]


@pytest.mark.parametrize(
    ("column", "values", "words"),
    [
        ("golds_disagree", [True], "the golds disagree"),
        ("answer_words", range(24), "the gold's length in words is over 17"),
        ("my `tag`", ["R and D"], "my `tag` is “R and D”"),
        ("two\nlines", [-2], "two\nlines is -2"),
        ("day", [pd.Period("2024-03-30")], "day is “2024-03-30”"),
        ("size", [1, None], "size is blank"),
    ],
)
def test_a_slice_has_words_whatever_its_query(column, values, words):
    assert slices_of(pd.DataFrame({column: values, "id": "a"}), column)[-1].words == words


def test_two_conditions_join_their_rows_queries_and_words():
    table = pd.DataFrame({"colour": ["red", "red", "blue"], "size": [1, 2, 2]})
    both = slices_of(table, "colour")[1] & slices_of(table, "size")[1]
    assert table.query(both.query).index.tolist() == table.index[both.mask].tolist() == [1]
    assert both.words == "colour is “red” and size is 2"


def test_a_range_that_holds_one_value_is_described_by_it():
    table = pd.DataFrame({"typos": [0] * 12 + [1] * 12 + list(range(2, 18))})
    assert [part.words for part in slices_of(table, "typos")] == [
        "typos is 0",
        "typos is 1",
        "typos is over 1 and at most 7",
        "typos is over 7",
    ]
    assert slices_of(table.replace({17: -1}), "typos")[0].words == "typos is at most 0"
