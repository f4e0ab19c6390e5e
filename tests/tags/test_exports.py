import pytest

import qa_lab as qa
from tests.tags.tagging import categories_of, tag_all


def send(source, target, name="sent.csv", **options):
    source.export(name)
    return target.import_file(name, **options)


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
    assert send(theirs, tags) == 1 and categories_of(tags, "me") == ["boundary", "attention"]
    assert send(theirs, tags, under="sam") == 0
    theirs.tag(losses.iloc[1], "knowledge", by="me")
    send(theirs, tags)
    assert (categories_of(tags, "me"), categories_of(tags, "sam")) == (["boundary"], ["knowledge"])
    theirs.tag(losses.iloc[2], "knowledge", by="cy")
    with pytest.raises(qa.InputError, match="has tags by cy, me"):
        send(theirs, tags, under="sam")


def test_their_renames_merges_and_definitions_leave_mine_alone(tags, theirs, losses):
    tags.add_category("dates", "Mine")
    before = tags.categories
    tag_all(tags, losses, ["boundary", "knowledge"])
    tag_all(theirs, losses, ["boundary", "knowledge"], by="bo")
    theirs.add_category("Dates", "Theirs")
    theirs.tag(losses.iloc[2], "Dates", by="bo")
    send(theirs, tags)
    theirs.rename_category("boundary", "edges")
    theirs.rename_category("knowledge", "attention")
    send(theirs, tags)
    assert categories_of(tags, "ada") == ["boundary", "knowledge"]
    assert categories_of(tags, "bo") == ["edges", "attention", "dates"]
    assert list(tags.categories.items()) == [*before.items(), ("edges", "")]


@pytest.mark.parametrize("imported_first", [False, True])
def test_one_person_brings_their_own_tags_from_a_second_machine(tags, theirs, losses, capsys, imported_first):
    tag_all(tags, losses, ["boundary"] * 2)
    send(tags, theirs, "desk.csv")
    theirs.tag(losses.iloc[1], "attention", by="ada")
    theirs.rename_category("boundary", "edges")
    assert send(theirs, tags, mine=True, preview=True) == 2 and "changes 2 tags by ada" in capsys.readouterr().err
    if imported_first:
        send(theirs, tags)
    assert categories_of(tags, "ada") == ["boundary"] * 2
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
