import pytest

import qa_lab as qa


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize(("language", "em", "f1"), [("de", 18.991597, 81.484489), ("zh", 3.781513, 73.069996)])
def test_mlqas_rules_give_its_official_scripts_scores_on_xquad(real_data, language, em, f1):
    data = qa.load_dataset(real_data / "formats" / f"xquad.{language}.json.gz", rules=f"mlqa-{language}")
    widened_golds = {
        row.id: row.context[max(row.answer_starts[0] - 4, 0) : row.answer_starts[0] + len(row.answers[0]) + 1]
        for row in data.itertuples()
    }
    assert (100 * qa.evaluate(data, widened_golds)[["em", "f1"]].mean()).tolist() == pytest.approx([em, f1], abs=1e-6)
