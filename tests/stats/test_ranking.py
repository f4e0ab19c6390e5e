import numpy as np
import pandas as pd
import pytest

import qa_lab as qa
from qa_lab.stats.ranking import _holm
from tests.stats.tables import flawless, repeated, simulated, with_verdicts


def test_a_leaderboard_tells_real_gaps_from_chance(results):
    nearly = pd.concat([flawless(results[:3], "nearly"), results[3:].assign(model="nearly")])
    tables = [results, flawless(results)[::-1], nearly]
    board = qa.leaderboard(tables)
    assert board["rank"].to_dict() == {"flawless": 1, "nearly": 2, "guess": 2}
    assert board["beats"].tolist() == [["nearly", "guess"], [], []]
    assert board.loc["guess", "em":"f1_high"].tolist() == qa.scores(results).loc["guess", "em":].tolist()
    pd.testing.assert_frame_equal(qa.leaderboard(pd.concat(tables)), board)
    assert qa.leaderboard(results)["rank"].tolist() == [1]


def test_equal_systems_are_seldom_told_apart():
    def any_gap(trial):
        systems = [simulated(6 * trial + at, 30).assign(model=str(at)) for at in range(6)]
        return qa.leaderboard(systems)["rank"].max() > 1

    assert sum(map(any_gap, range(20))) <= 2  # uncorrected, fifteen pairs would find one in a third of the trials


def test_holms_procedure_stops_at_its_first_failure():
    assert _holm(np.array([0.04, 0.012, 0.03, 0.016])).tolist() == [False, True, False, True]


def test_a_leaderboard_uses_the_shared_questions_and_one_standard(results, capsys):
    judged = with_verdicts(results, True).assign(model="judged")
    board = qa.leaderboard([results[:100], judged])
    assert board["n"].tolist() == [100, 100] and board["rank"].tolist() == [1, 1] and "judged" not in board
    assert "100 questions in common" in capsys.readouterr().err
    assert qa.leaderboard([with_verdicts(results, False), judged]).loc["judged", "beats"] == ["guess"]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        (lambda rows: pd.concat([rows, flawless(rows, "guess")]), "name them apart"),
        (lambda rows: [rows[:5], flawless(rows[5:])], "no question id in common"),
        (lambda rows: [], "at least one question"),
    ],
)
def test_a_leaderboard_names_what_it_cannot_rank(results, tables, cause):
    with pytest.raises(qa.InputError, match=cause):
        qa.leaderboard(tables(results))


def test_systems_of_one_name_are_ranked_apart_and_their_rows_keep_it(results):
    tables = [results, pd.concat([flawless(results[:200], "guess"), results[200:]])]
    assert qa.leaderboard(tables)["beats"].to_dict() == {"guess (2)": ["guess"], "guess": []}
    assert set(qa.unsolved(tables)["model"]) == {"guess"}


def test_unsolved_gives_the_best_systems_rows(results):
    better = pd.concat([flawless(results[:200], "better"), results[200:].assign(model="better")])
    pd.testing.assert_frame_equal(qa.unsolved([results, better]), better.query("em == 0"))


def test_the_order_of_a_tables_rows_changes_no_pairing():
    first, second = (repeated(np.random.default_rng(seed), 40, 4).assign(model=str(seed)) for seed in range(2))
    first = first.assign(em=first["em"].mask(first["id"] == 3), f1=first["f1"].mask(first["id"] == 3))
    mixed = first.query("id > 0").sample(frac=1, random_state=0)
    expected, found = qa.compare(first.query("id > 0"), second), qa.compare(mixed, second)
    assert found.rows[["id", "outcome"]].equals(expected.rows[["id", "outcome"]])
    pd.testing.assert_frame_equal(found.difference, expected.difference)
    pd.testing.assert_frame_equal(qa.leaderboard([mixed, second]), qa.leaderboard([first[4:], second[::-1]]))
