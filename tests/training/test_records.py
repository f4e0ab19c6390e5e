import re

import pytest

import qa_lab as qa
from qa_lab.core.folders import bundled
from qa_lab.models import checkpoint
from qa_lab.models.settings import Settings, settings_for


def test_runs_are_found_by_folder_by_parent_and_in_lists(home):
    record = checkpoint.read_record(checkpoint.shipped_models()["baseline"])
    for name in ("runs/one", "runs/two", "elsewhere"):
        checkpoint.write_record(home / name, record)
    assert qa.records("runs/one").index.tolist() == ["one"]
    assert qa.records(home / "runs").index.tolist() == ["one", "two"]
    assert qa.records(["elsewhere", "runs"]).index.tolist() == ["elsewhere", "one", "two"]


def test_a_run_in_the_working_folder_is_found_too(home, monkeypatch):
    checkpoint.write_record(home / "work/mine", checkpoint.read_record(checkpoint.shipped_models()["baseline"]))
    monkeypatch.chdir(home / "work")
    assert qa.records("mine").index.tolist() == ["mine"]


def test_a_folder_with_no_runs_is_named_beside_the_studies():
    with pytest.raises(qa.InputError, match=r"table2.*absent"):
        qa.records("absent")


@pytest.mark.parametrize(("study", "page"), [(None, "models.md"), ("table2-long", "paper.md")])
def test_the_manual_gives_the_recorded_scores(study, page):
    manual = (bundled("docs") / page).read_text(encoding="utf-8").splitlines()
    for name, run in qa.records(study).iterrows():
        figure = f"{run.f1:.1f} ({run.f1_low:.1f}–{run.f1_high:.1f})"
        assert any(line.startswith(f"| `{name}`") and figure in line for line in manual), (name, figure)


def test_the_manual_gives_the_paired_change_behind_each_claim():
    manual = (bundled("docs") / "paper.md").read_text(encoding="utf-8").replace("−", "-")
    claims = re.findall(r"\| `(\S+)` to `(\S+)` \|(.+?\|.+?)\|", manual)
    assert claims
    against = {first: qa.records("table2-long", against=first) for first in {first for first, _, _ in claims}}
    columns = [f"{score}_change{end}" for score in ("f1", "argmax_f1") for end in ("", "_low", "_high")]
    for first, second, cells in claims:
        printed = [float(figure) for figure in re.findall(r"-?\d+\.\d", cells)]
        assert printed == pytest.approx(against[first].loc[second, columns].tolist(), abs=0.05), (first, second)


@pytest.mark.parametrize(
    ("row", "paper_f1"),
    [("baseline", 42.7), ("ceos", 42.1), ("bidaf", 49.5), ("s-bidaf", 57.0), ("s-bidaf+ceos", 56.6)],
)
def test_the_long_runs_reach_the_papers_scores(row, paper_f1):
    assert qa.records("table2-long").loc[row, "argmax_f1_high"] >= paper_f1


@pytest.mark.parametrize(("preset", "paper_f1"), [("s-bidaf-lr0.0006", 57.5), ("coattn-lr0.0006", 57.4)])
def test_the_presets_at_the_inferred_rate_are_the_runs_that_reach_the_paper(preset, paper_f1):
    record = checkpoint.read_record(bundled("data") / "records/table2-long" / preset)
    budget = {name: record["settings"][name] for name in ("epochs", "decay_share")}
    assert settings_for(preset, **budget) == Settings(**record["settings"])
    assert record["dev"]["argmax"]["f1"] >= paper_f1


def test_the_manual_gives_what_the_trials_of_starting_weights_found():
    manual = " ".join((bundled("docs") / "paper.md").read_text(encoding="utf-8").split())
    trials, ours = qa.records("starts"), qa.records("table2-long")
    s_bidaf, coattn = (f"{row}-lr0.006-gates+glorot+epsilon" for row in ("s-bidaf", "coattn"))
    second = trials["history"].drop([s_bidaf, coattn]).map(lambda epochs: epochs[1]["held_out_f1"])
    our_second = ours.loc["s-bidaf-lr0.006", "history"][1]["held_out_f1"]
    assert f"between {second.min():.1f} and {second.max():.1f}, against our own {our_second:.1f}" in manual
    assert f"it fell to {trials.loc[s_bidaf, 'history'][-1]['held_out_f1']:.1f}" in manual
    changed, plain = trials.loc[coattn, "held_out_f1"], ours.loc["coattn-lr0.006", "held_out_f1"]
    assert f"was {changed:.1f}, against our own {plain:.1f}" in manual


def test_every_row_of_the_paper_has_a_long_run():
    paper_rows = qa.records("table2").index.drop("s-bidaf-glove")
    assert len(paper_rows) == 11 and set(paper_rows) <= set(qa.records("table2-long").index)


def test_the_long_runs_can_all_be_paired():
    runs = qa.records("table2-long", against="baseline")
    for score in ("f1", "argmax_f1"):
        gaps = runs[score] - runs.loc["baseline", score]
        assert runs[f"{score}_change"].tolist() == pytest.approx(gaps.tolist(), abs=0.01)


def test_the_checkpoints_stay_small():
    folders = checkpoint.shipped_models()
    sizes = {name: sum(path.stat().st_size for path in folder.iterdir()) for name, folder in folders.items()}
    assert sizes.pop("transformer") < 25e6
    assert sum(sizes.values()) < 25e6  # the recurrent models together


def test_a_folder_named_like_a_study_is_pointed_out(home, capsys):
    checkpoint.write_record(home / "ablations/mine", checkpoint.read_record(checkpoint.shipped_models()["baseline"]))
    assert "whole" in qa.records("ablations").index and str(home / "ablations") in capsys.readouterr().err
    assert qa.records("./ablations").index.tolist() == ["mine"]
