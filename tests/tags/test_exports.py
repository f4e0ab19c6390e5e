import pytest

import qa_lab as qa
from tests.tags.tagging import categories_of, send, tag_all


def test_a_colleagues_tags_never_replace_mine_in_a_share(tags, theirs, losses, capsys):
    tag_all(theirs, losses, ["attention"] * 2, by="bo")
    tag_all(tags, losses, ["boundary"] * 3)
    tag_all(theirs, losses, ["attention"] * 4, by="bo")
    send(theirs, tags)
    shares, said = qa.category_shares(losses, tags), capsys.readouterr().err
    assert (shares["n"].sum(), shares["n"]["boundary"], shares.columns.name) == (3, 3, "tagged by ada")
    assert "adds 4 tags by bo" in said and "not those by bo" in said
    assert qa.category_shares(losses, tags, by="bo")["n"]["attention"] == 4


def test_two_people_of_one_name_are_kept_apart_however_often_they_exchange(tags, theirs, losses, capsys):
    tag_all(tags, losses, ["boundary"] * 2, by="me")
    tag_all(theirs, losses, ["attention"] * 3, by="me")
    assert send(theirs, tags) == 3 and "filed under me (sent)" in capsys.readouterr().err
    assert send(tags, theirs, "back.csv") == 2
    theirs.tag(losses.iloc[5], "knowledge", by="me")
    assert send(theirs, tags, "again.jsonl") == 1
    assert categories_of(tags, "me") == categories_of(theirs, "me (back)") == ["boundary"] * 2
    assert categories_of(tags, "me (sent)") == categories_of(theirs, "me") == ["attention"] * 3 + ["knowledge"]


def test_a_file_can_be_filed_under_another_name_even_afterwards(tags, theirs, losses):
    tags.tag(losses.iloc[0], "boundary", by="me")
    theirs.tag(losses.iloc[1], "attention", by="me")
    assert send(theirs, tags) == 1 and categories_of(tags, "me") == ["boundary"]
    assert send(theirs, tags, under="sam") == 0
    theirs.tag(losses.iloc[1], "knowledge", by="me")
    send(theirs, tags)
    assert tags.to_frame()[["by", "category"]].values.tolist() == [["me", "boundary"], ["sam", "knowledge"]]
    theirs.tag(losses.iloc[2], "knowledge", by="cy")
    with pytest.raises(qa.InputError, match="has tags by cy, me"):
        send(theirs, tags, under="sam")


def test_a_second_colleague_under_the_firsts_name_replaces_nothing(tags, theirs, losses):
    third = qa.TagStore("third.db")
    theirs.tag(losses, "boundary", by="me")
    third.tag(losses, "attention", by="me")
    send(theirs, tags, under="colleague")
    with pytest.raises(qa.InputError, match="colleague is already someone else"):
        send(third, tags, "third.csv", under="colleague")
    assert categories_of(tags, "colleague") == ["boundary"] * 25


def test_after_a_rename_and_a_merge_both_people_get_one_kappa(tags, theirs, losses, capsys):
    given = ["boundary", "attention", "knowledge", "multi_sentence", "acceptable"] * 5
    tag_all(tags, losses, given)
    tag_all(theirs, losses, given, by="bo")
    tags.rename_category("boundary", "edges", by="ada")
    tags.rename_category("multi_sentence", "knowledge", by="ada")
    send(theirs, tags)
    send(tags, theirs, "back.csv")
    assert "renames boundary to edges; merges multi_sentence into knowledge" in capsys.readouterr().err
    assert [qa.agreement(losses, store, "ada", "bo")[:2] for store in (tags, theirs)] == [(1, 25)] * 2


def test_an_import_rewords_none_of_my_definitions_and_can_be_undone(tags, theirs, losses):
    tags.add_category("dates", "Mine")
    tag_all(tags, losses, ["boundary", "dates"])
    before = tags.categories, tags.to_frame().to_dict()
    theirs.add_category("Dates", "Theirs", by="bo", rows=losses.iloc[2])
    theirs.rename_category("boundary", "attention", by="bo")
    send(theirs, tags)
    assert (tags.categories["dates"], categories_of(tags, "bo")) == ("Mine", ["dates"])
    assert tags.undo(by="ada") == "import" and (tags.categories, tags.to_frame().to_dict()) == before
    assert send(theirs, tags) == 3 and categories_of(tags, "ada") == ["attention", "dates"]


def test_undoing_an_import_brings_back_what_its_sender_had_undone(tags, theirs, losses):
    theirs.tag(losses.iloc[0], "boundary", by="bo")
    send(theirs, tags)
    theirs.undo(by="bo")
    send(theirs, tags)
    assert tags.to_frame().empty and tags.undo() == "import" and categories_of(tags, "bo") == ["boundary"]


def test_undoing_a_merge_into_a_colleagues_category_leaves_theirs(tags, theirs, losses):
    tags.add_category("dates", by="ada", rows=losses.head(2))
    theirs.add_category("numbers", "Theirs", by="bo", rows=losses.head(3))
    send(theirs, tags)
    tags.rename_category("dates", "numbers", by="ada")
    tags.note(losses.iloc[0], "moved", by="ada")
    assert [qa.TagStore("tags.db").undo(by="ada") for _ in range(2)] == ["note", "merge"]
    assert (categories_of(tags, "ada"), categories_of(tags, "bo")) == (["dates"] * 2, ["numbers"] * 3)
    assert tags.categories["numbers"] == "Theirs"


@pytest.mark.parametrize("imported_first", [False, True])
def test_one_person_brings_their_own_tags_from_a_second_machine(tags, theirs, losses, capsys, imported_first):
    tag_all(tags, losses, ["boundary"] * 2)
    send(tags, theirs, "desk.csv", mine=True)
    theirs.tag(losses.iloc[1], "attention", by="ada")
    theirs.rename_category("boundary", "edges")
    assert send(theirs, tags, mine=True, preview=True) == 2 and "changes 1 tag by ada" in capsys.readouterr().err
    if imported_first:
        send(theirs, tags)
    assert len(set(categories_of(tags, "ada"))) == 1
    send(theirs, tags, mine=True)
    assert tags.to_frame().equals(theirs.to_frame()) and tags.categories == theirs.categories


def test_an_export_replaces_only_an_export_that_it_wholly_contains(tags, theirs, losses, home):
    tags.tag(losses.iloc[0], "boundary")
    theirs.tag(losses.iloc[1], "boundary", by="bo")
    theirs.export("theirs.csv")
    (home / "quiz.csv").write_text("question,context,answer\nWho?,Ada,Ada\n")
    for name in ("quiz.csv", "theirs.csv"):
        before = (home / name).read_bytes()
        with pytest.raises(qa.InputError, match=f"{name} exists"):
            tags.export(name)
        assert (home / name).read_bytes() == before
    tags.import_file("theirs.csv")
    tags.export("theirs.csv")
    assert theirs.import_file("theirs.csv") == 1


@pytest.mark.parametrize(("version", "cause"), [("null", "format is blank"), ("4", "newer qa_lab")])
def test_an_export_of_an_unknown_format_is_refused(tags, theirs, losses, home, version, cause):
    theirs.tag(losses.iloc[0], "boundary")
    theirs.export(sent := home / "sent.jsonl")
    sent.write_text(sent.read_text().replace('"format": 3', f'"format": {version}'))
    with pytest.raises(qa.InputError, match=cause):
        tags.import_file(sent)
