"""What can be checked without a browser: the state that each widget sends, and the static forms."""

import html

import qa_lab as qa
from tests.helpers import MARKUP, Matcher, awkward_results


def test_every_widget_has_a_stable_description_and_a_static_form():
    rows = awkward_results()[::-1]
    views = [
        qa.Tagger(rows, qa.TagStore()),
        qa.AttentionView(Matcher(), rows),
        qa.Explorer(rows),
        qa.WhatIf(Matcher(), rows.iloc[0]),
    ]
    for view in views:
        bundle = view._static()
        assert "0x" not in repr(view)
        assert "image/png" in bundle or (
            MARKUP in html.unescape(bundle["text/html"]) and "<img" not in bundle["text/html"]
        )
