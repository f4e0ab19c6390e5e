import qa_lab as qa


def test_a_suggestion_is_shown_but_never_saved(results):
    tags = qa.TagStore()
    state = qa.Tagger(results.query("kind == 'too_long'"), tags)._panel.state
    assert (state["suggestion"][0], state["tagged"], len(tags.history())) == ("boundary", 0, 0)


def test_drawing_more_extends_the_same_sample(results):
    tagger = qa.Tagger(qa.sample_losses(results, seed=3), qa.TagStore(), pool=results, seed=3)
    tagger._panel.act("more")
    assert tagger.losses.equals(qa.sample_losses(results, n=50, seed=3))


def test_undo_restores_a_tag_whose_category_was_since_renamed(results):
    tags = qa.TagStore()
    panel = qa.Tagger(results, tags)._panel
    panel.act("tag", position=0, category="boundary", note="first")
    panel.act("tag", position=0, category="attention", note="second")
    panel.act("rename", old="boundary", new="edges")
    panel.act("undo")
    assert tags.to_frame()[["category", "note"]].to_numpy().tolist() == [["edges", "first"]]


def test_no_losses_is_no_error(results):
    panel = qa.Tagger(results.head(0), qa.TagStore())._panel
    panel.act("skip")
    assert (panel.state["total"], panel.state["error"]) == (0, "")
