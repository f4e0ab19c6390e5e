import csv
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_lab as qa
from qa_lab.tags import database
from qa_lab.tags.events import losses_of
from qa_lab.tags.shares import tags_needed
from tests.helpers import python
from tests.tags.tagging import categories_of, folder_in_memory, tag_all

ROW = {"id": "0012", "context": "a fox", "question": "Who?", "model": "m", "prediction": "a"}
PRELUDE = f"import os, sys, qa_lab as qa; row = {ROW}; TagStore = qa.TagStore\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX permissions and limits")


def test_the_latest_tag_is_current_and_history_keeps_the_rest(tags):
    for category in ("boundary", None, "attention"):
        tags.tag(ROW, category, note="hm", by="ada")
    assert qa.TagStore("tags.db").to_frame().iloc[0, :5].tolist() == ["0012", "m", "attention", "hm", "ada"]
    assert tags.history()["category"].tolist() == ["boundary", "", "attention"]
    with closing(sqlite3.connect(tags.path)) as connection, pytest.raises(sqlite3.IntegrityError, match="append-only"):
        connection.execute("DELETE FROM events")


@pytest.mark.parametrize("column", ["id", "context", "question", "model", "prediction"])
def test_a_tag_belongs_to_one_answer_to_one_question(tags, losses, column):
    tags.tag(losses.iloc[0], "boundary")
    assert qa.category_shares(losses, tags)["n"].sum() == 1
    assert qa.category_shares(losses.assign(**{column: losses[column] + "!"}), tags)["n"].sum() == 0


def test_an_unknown_category_is_refused(tags):
    with pytest.raises(qa.InputError, match=r"boundary.*Received: 'boundry'"):
        tags.tag(ROW, "boundry")


def test_shares_beside_the_papers(tags, losses, capsys):
    assert qa.category_shares(losses, tags)["share"].isna().all() and "tagged yet" in capsys.readouterr().err
    tag_all(tags, losses, ["boundary"] * 11 + ["attention"] * 14)
    assert qa.category_shares(losses, tags).loc["boundary"].round(2).tolist() == [11, 0.44, 0.27, 0.63, 0.44]
    assert (tags_needed([11, 14], 0.1), tags_needed([11, 14], 0.2)) == (67, 0)


def test_renaming_and_merging_lose_no_tag(tags, losses):
    tags.add_category("dates", "Wrong date")
    tag_all(tags, losses, ["dates", "boundary", "knowledge"])
    tags.rename_category("dates", "numbers")
    tags.rename_category("knowledge", "numbers")
    tags.add_category("dates", "A fresh start")
    shares = qa.category_shares(losses, qa.TagStore("tags.db"))
    assert shares["n"][["numbers", "boundary", "dates"]].tolist() == [2, 1, 0] and "knowledge" not in shares.index
    assert tags.categories["numbers"] == "Wrong date" and shares["paper"]["numbers"] == 0.08


def test_two_people(tags, losses):
    tag_all(tags, losses, ["boundary"] * 5 + ["attention"] * 5)
    theirs = qa.TagStore("theirs.db")
    tag_all(theirs, losses, ["boundary"] * 4 + ["attention"] * 8, by="bo")
    tags.rename_category("attention", "focus")
    theirs.export("bo.csv")
    assert tags.import_file("bo.csv") == 12
    kappa, n, disagreements = qa.agreement(losses, tags, "ada", "bo")
    assert (kappa, n, disagreements["id"].tolist()) == (pytest.approx(0.8), 10, [losses["id"].iloc[4]])
    assert disagreements[["first_category", "second_category"]].iloc[0].tolist() == ["boundary", "focus"]


def test_a_tag_and_its_note_can_each_be_written_alone(tags):
    tags.note(ROW, "not sure")
    assert tags.to_frame()[["category", "note"]].iloc[0].tolist() == ["", "not sure"] and "0 tags" in repr(tags)
    qa.TagStore("tags.db").tag(ROW, "boundary")
    assert tags.to_frame()["note"].tolist() == ["not sure"]
    tags.note(ROW, "sure")
    assert tags.to_frame()[["category", "note"]].iloc[0].tolist() == ["boundary", "sure"]


def test_a_check_never_replaces_a_category_or_enters_its_shares(tags, losses):
    tags.tag(losses.iloc[0], "boundary", by="ada")
    for at, right in [(0, True), (1, False), (2, True), (2, None)]:
        tags.check(losses.iloc[at], right, by="ada")
    checks = qa.TagStore("tags.db").state().judgements["check"]
    assert [checks[loss]["ada"].category for loss in losses_of(losses.head(3))] == ["right", "wrong", ""]
    assert qa.category_shares(losses, tags)["n"].sum() == 1 and categories_of(tags, "ada") == ["boundary"]
    assert "right" not in tags.categories
    with pytest.raises(qa.InputError, match="Received: 'no'"):
        tags.check(losses.iloc[0], "no")


def test_adding_an_existing_name_in_any_case_erases_nothing_and_makes_no_twin(tags):
    before = tags.categories
    for name in ("boundary", " Boundary "):
        tags.add_category(name)
    assert tags.categories == before
    tags.add_category("BOUNDARY", "Reworded")
    tags.rename_category("knowledge", "Attention")
    assert list(tags.categories) == [name for name in before if name != "knowledge"]
    assert tags.categories["boundary"] == "Reworded"


@pytest.mark.parametrize(
    ("new", "later"), [("attention", "attention"), ("edges", "boundary"), ("Boundary", "boundary")]
)
def test_a_rename_or_merge_can_be_undone(tags, losses, new, later):
    before = list(tags.categories.items())
    tag_all(tags, losses, ["boundary", "attention"])
    tags.rename_category("boundary", new, by="ada")
    tags.tag(losses.iloc[2], new, by="ada")
    with pytest.raises(qa.InputError, match="no rename or merge by bo"):
        tags.undo_rename(by="bo")
    tags.undo_rename(by="ada")
    tags.export("x.csv")
    qa.TagStore("copy.db").import_file("x.csv")
    for store in (tags, qa.TagStore("tags.db"), qa.TagStore("copy.db")):
        assert categories_of(store, "ada") == ["boundary", "attention", later]
        assert list(store.categories.items()) == before


def test_a_backup_restored_over_an_open_store_is_what_it_shows(tags, losses, home):
    tags.tag(losses.iloc[0], "boundary", by="ada")
    shutil.copy(tags.path, home / "backup.db")
    tags.tag(losses.iloc[1], "attention", by="ada")
    assert categories_of(tags, "ada") == ["boundary", "attention"]
    shutil.copy(home / "backup.db", tags.path)
    qa.TagStore("tags.db").tag(losses.iloc[2], "knowledge", by="ada")
    assert categories_of(tags, "ada") == ["boundary", "knowledge"]


def test_a_store_that_has_gone_is_not_made_again_empty(tags):
    tags.path.unlink()
    with pytest.raises(qa.InputError, match="still there"):
        tags.tag(ROW, "boundary")
    assert not tags.path.exists()


def test_a_store_of_format_1_is_read_as_it_is_and_upgraded_by_its_first_write(home):
    shutil.copy(Path(__file__).parents[1] / "released/format_1/tags.db", home)
    released, tags = (home / "tags.db").read_bytes(), qa.TagStore()
    before = tags.history()
    assert (home / "tags.db").read_bytes() == released
    tags.tag(ROW, "attention")
    with closing(sqlite3.connect(tags.path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (3,)
    assert len(before) and qa.TagStore().history().head(-1).equals(before)


def test_a_name_leads_to_one_store_wherever_it_is_given(home, tmp_path_factory, monkeypatch, losses, capsys):
    monkeypatch.chdir(working := tmp_path_factory.mktemp("working"))
    qa.TagStore(working / "tags.db").tag(losses.iloc[0], "knowledge")
    qa.Tagger(losses, "tags.db")._panel.act("tag", position=1, category="boundary")
    assert "another tags.db" in capsys.readouterr().err
    assert qa.TagStore("tags.db").path == home / "tags.db"
    assert qa.category_shares(losses, "tags.db").query("n > 0").index.tolist() == ["boundary"]
    qa.TagStore(working / "tags.db").export(working / "sent.csv")
    qa.TagStore().export("sent.csv")
    assert qa.TagStore("copy.db").import_file("sent.csv") == 1
    assert qa.TagStore("copy.db").to_frame()["category"].tolist() == ["boundary"]


def test_tags_under_another_name_are_pointed_to_once(tags, losses, capsys):
    tags.tag(losses.assign(model="predictions").iloc[0], "boundary")
    for _ in range(2):
        assert qa.category_shares(losses.assign(model="run1/predictions"), "tags.db")["n"].sum() == 0
    assert capsys.readouterr().err.count("name='predictions'") == 1
    qa.category_shares(losses.assign(model="other", prediction="other answers"), tags)
    assert qa.category_shares(losses.assign(model="predictions"), tags)["n"].sum() == 1
    assert "name=" not in capsys.readouterr().err


text = st.text() | st.sampled_from(["=1+1", "'=1+1", "''-x", " @a", "007", "NA", "'", "a\r\nb", " "])


@given(st.lists(st.tuples(text, text, text), max_size=3), st.sampled_from(["csv", "jsonl"]))
def test_export_and_import_lose_nothing_and_repeat_nothing(entries, extension):
    with folder_in_memory() as folder:
        source, target, export = qa.TagStore(f"{folder}/a.db"), qa.TagStore(f"{folder}/b.db"), f"{folder}/x.{extension}"
        for id_, prediction, note in entries:
            source.add_category("=odd", note)
            source.tag(ROW | {"id": id_, "prediction": prediction}, "=odd", note, by=note or "ada")
            source.rename_category("=odd", "-even")
        source.export(export)
        assert (target.import_file(export), target.import_file(export)) == (3 * len(entries), 0)
        assert target.history().equals(source.history()) and target.to_frame().equals(source.to_frame())
        assert target.categories == source.categories


def test_a_spreadsheet_sees_no_formula_and_an_edited_export_is_refused(tags, home):
    tags.tag(ROW | {"prediction": "-3"}, "boundary", note="=1+1")
    tags.export("x.csv")
    (row,) = csv.DictReader((home / "x.csv").read_text("utf-8-sig").splitlines())
    assert (row["note"], row["prediction"]) == ("'=1+1", "'-3")
    (home / "x.csv").write_bytes((home / "x.csv").read_bytes().replace(b"boundary", b"attention"))
    with pytest.raises(qa.InputError, match="line 2: this event was edited"):
        tags.import_file("x.csv")


def test_tags_shown_as_saved_survive_a_kill(tags):
    code = (
        PRELUDE
        + "tags = TagStore()\nfor n in range(10**6): tags.tag(row | {'id': str(n)}, 'boundary'); print(n, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as process:
        saved = [process.stdout.readline() for _ in range(15)]
        process.kill()
        saved += process.stdout.readlines()
    assert {line.strip() for line in saved} <= set(qa.TagStore().to_frame()["id"])


def test_two_kernels_create_and_write_one_store_at_once():
    code = (
        PRELUDE
        + "print(flush=True); input()\nfor n in range(40): TagStore(f'{n // 5}.db').tag(row | {'id': str(n)}, 'boundary', by=sys.argv[1])"
    )
    processes = [
        subprocess.Popen([sys.executable, "-c", code, by], stdin=subprocess.PIPE, stdout=subprocess.PIPE) for by in "ab"
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        os.write(process.stdin.fileno(), b"\n")
    assert [process.communicate() and process.returncode for process in processes] == [0, 0]
    assert [len(qa.TagStore(f"{n}.db").to_frame()) for n in range(8)] == [10] * 8


def run_sql(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(statement)

    return change


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_text("my notes, which are not a database at all"), "not a database"),
        (lambda path: path.write_bytes(path.read_bytes()[:4096] + b"\xff" * 8192), "corrupt|malformed"),
        (run_sql("PRAGMA user_version = 4"), "newer qa_lab"),
        (run_sql("PRAGMA application_id = 0"), "not a qa_lab tag store"),
    ],
)
def test_an_unusable_store_gives_an_error_and_is_left_untouched(tags, damage, cause):
    tags.tag(ROW, "boundary")
    damage(tags.path)
    before = tags.path.read_bytes()
    for use in (lambda: qa.TagStore(tags.path), lambda: tags.tag(ROW, "attention")):
        with pytest.raises(qa.InputError, match=cause):
            use()
    assert tags.path.read_bytes() == before


@posix_only
@pytest.mark.parametrize(
    ("restriction", "cause"),
    [
        # Root may write to anything, so that test runs as another user.
        ("os.chmod(tags.path, 0o444); os.getuid() or os.setuid(65534)", "readonly"),
        ("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (tags.path.stat().st_size,) * 2)", "full"),
    ],
)
def test_a_read_only_or_full_store_gives_an_error_and_is_left_untouched(restriction, cause):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        path = Path(folder, "tags.db")
        qa.TagStore(path).tag(ROW, "boundary")
        before = path.read_bytes()
        code = f"{PRELUDE}tags = TagStore(sys.argv[1]); tags.to_frame()\n{restriction}\nprint(len(TagStore(sys.argv[1]).to_frame())); tags.tag(row, 'attention', 'x' * 99999, 'ada')"
        finished = python(code, path)
        assert finished.stdout == "1\n" and cause in finished.stderr.splitlines()[-1]
        assert len(qa.TagStore(path).history()) == 1 and path.read_bytes() == before


def test_a_locked_store_says_what_to_do_and_then_works(tags, monkeypatch):
    monkeypatch.setattr(database, "SECONDS_TO_WAIT", 0)
    with closing(sqlite3.connect(tags.path, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(qa.InputError, match="Another program has locked it") as raised:
            tags.tag(ROW, "boundary")
    tags.tag(ROW, "attention")
    assert "full" not in str(raised.value) and tags.history()["category"].tolist() == ["attention"]


def test_a_drive_that_cannot_lock_is_not_called_full(tags, monkeypatch):
    def refuse(*arguments, **options):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorname = "SQLITE_IOERR_LOCK"
        raise error

    monkeypatch.setattr(sqlite3, "connect", refuse)
    with pytest.raises(qa.InputError, match="network or synced drive") as raised:
        tags.tag(ROW, "boundary")
    assert "full" not in str(raised.value)


@pytest.mark.parametrize("own", [{}, {"stale": "Out of date", "boundary": "Mine"}])
def test_a_store_starts_with_its_own_categories_and_keeps_them_on_the_second_run(losses, own, capsys):
    qa.TagStore(categories=own).add_category("vague", by="ada", rows=losses.head(2))
    tags = qa.TagStore(categories=own)
    assert tags.categories == qa.TagStore().categories == own | {"vague": ""} and not capsys.readouterr().err
    assert "paper" not in qa.category_shares(losses, tags)
    assert tags.undo(by="ada") == "2 tags" and tags.categories == own
    with pytest.raises(qa.InputError, match="nothing by ada"):
        tags.undo(by="ada")
    assert qa.TagStore(categories={"other": ""}).categories == own and "is in use" in capsys.readouterr().err


def test_only_an_unused_category_can_be_removed(tags):
    tags.tag(ROW, "boundary", by="bo")
    with pytest.raises(qa.InputError, match="boundary has 1 tag"):
        tags.remove_category("boundary", by="ada")
    tags.remove_category("knowledge", by="ada")
    assert "knowledge" not in qa.TagStore().categories
    assert tags.undo(by="ada") == "removal" and list(tags.categories)[2] == "knowledge"


def test_rows_of_to_frame_carry_their_question_and_can_be_tagged_together(tags, results, losses):
    for at, (_, row) in enumerate(losses.iterrows()):
        tags.note(row, "a date" if at < 10 else "a name")
    notes = tags.to_frame()
    assert notes["question"].tolist() == losses["question"].tolist()
    tags.tag(notes.query("note == 'a date'"), "knowledge")
    tags.tag(notes.query("note == 'a name'"), "attention")
    shares = qa.category_shares(results, tags).loc["knowledge"]
    assert (shares.n, shares.share) == (10, 0.4) and shares.share_low > 0
    assert tags.to_frame()["note"].tolist() == notes["note"].tolist()
