import pytest

import qa_lab as qa
from qa_lab.core.folders import system_name, to_read
from qa_lab.core.writing import require_writable, write_file


def write(path, content=b"ours: new"):
    write_file(path, content, kind="one of ours", may_replace=lambda path: path.read_text().startswith("ours"))


def test_only_a_file_of_the_same_kind_is_replaced(home):
    for name, content in {"ours": b"ours: old", "empty": b"", "theirs": b"notes", "binary": b"\xff\xfe"}.items():
        (home / name).write_bytes(content)
        if name in ("ours", "empty"):
            write(home / name)
            assert (home / name).read_bytes() == b"ours: new"
        else:
            with pytest.raises(qa.InputError, match=f"{name} exists and is not one of ours"):
                write(home / name)
            assert (home / name).read_bytes() == content


def test_an_unwritable_path_is_an_input_error(home):
    (home / "file").write_text("x")
    with pytest.raises(qa.InputError, match="can't be written"):
        write(home / "file/inside")
    with pytest.raises(qa.InputError, match="exists and is not"):
        write(home)


def test_what_a_kill_left_is_cleared_away(home):
    (home / ".a[1].html.0123.partial").write_text("half")
    write(home / "a[1].html")
    assert [path.name for path in home.iterdir()] == ["a[1].html"]


def test_a_name_is_found_in_the_working_folder_or_under_home(home, tmp_path_factory, monkeypatch, capsys):
    monkeypatch.chdir(working := tmp_path_factory.mktemp("working"))
    (home / "a.json").write_text("saved")
    assert to_read("a.json").read_text() == "saved"
    (working / "a.json").write_text("here")
    assert to_read("a.json").read_text() == "saved" and "another a.json" in capsys.readouterr().err
    (working / "b.json").write_text("here")
    assert to_read("b.json").read_text() == "here"


def test_a_path_can_be_checked_before_a_run_and_is_left_alone(home):
    (home / "theirs").write_text("notes")
    options = {"kind": "one of ours", "may_replace": lambda path: False}
    with pytest.raises(qa.InputError, match="theirs exists"):
        require_writable(home / "theirs", **options)
    require_writable(home / "new", **options)
    assert [path.name for path in home.iterdir()] == ["theirs"]


def test_a_files_system_keeps_its_name_wherever_home_is(tmp_path_factory, monkeypatch):
    project = tmp_path_factory.mktemp("project")
    for name in ("run1/out/answers.csv", "notebooks/mine.csv"):
        (project / name).parent.mkdir(parents=True)
        (project / name).touch()
    monkeypatch.chdir(project / "notebooks")
    assert [system_name(file) for file in ("../run1/out/answers.csv", "mine.csv")] == ["run1/out/answers", "mine"]
