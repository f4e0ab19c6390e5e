import re

from hypothesis import given
from hypothesis import strategies as st

import qa_lab as qa
from qa_lab.views.cards.cards import pieces
from tests.helpers import Matcher, judged


@given(st.text(), st.lists(st.integers(0, 12), min_size=4, max_size=4))
def test_marks_cover_exactly_their_characters(text, edges):
    marks = {"gold": [tuple(sorted(edges[:2]))], "prediction": [tuple(sorted(edges[2:]))]}
    cut = pieces(text, marks)
    assert "".join(part for part, _ in cut) == text
    for name, [span] in marks.items():
        assert "".join(part for part, names in cut if name in names) == text[slice(*span)]


def test_the_second_rex_is_marked():
    assert (
        'Rex <ins class="qa-gold">bit</ins> <b class="qa-prediction">Rex</b>'
        in qa.show(judged("Rex bit Rex", "bit", "Rex", at=8))._repr_html_()
    )


def test_a_comparison_shows_both_answers(results, starter):
    page = qa.show(qa.compare(results, qa.evaluate(starter, Matcher())).rows.iloc[0])._repr_html_()
    assert re.findall("<dt>(guess|matcher)</dt>", page) == ["guess", "matcher"] and ">broken<" in page
