from types import SimpleNamespace
from urllib.error import HTTPError

import pytest

import qa_lab as qa
from qa_lab.core.failures import failure_of, shareable_error, shareable_reason
from tests.helpers import question

KEY = "sk-proj-Zq81secret"


def test_the_status_is_found_where_each_library_keeps_it():
    on_response = OSError(KEY)
    on_response.response = SimpleNamespace(status_code=503)
    errors = HTTPError(f"http://127.0.0.1/?key={KEY}", 429, KEY, {}, None), on_response, KeyError(KEY)
    assert list(map(failure_of, errors)) == ["HTTPError (status 429)", "OSError (status 503)", "KeyError"]


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (f"AuthenticationError: Error code: 401 - bad key {KEY}", "AuthenticationError (status 401)"),
        (f"HTTPError: HTTP Error 429: {KEY}\nmore", "HTTPError (status 429)"),
        (f"RuntimeError('{KEY}')", "RuntimeError"),
        (f"Incorrect API key provided: {KEY}", "an error"),
        (f"{KEY}: unknown", "an error"),
        ("RateLimitError (status 429)", "RateLimitError (status 429)"),
        ("", ""),
    ],
)
def test_stored_text_is_cut_to_a_type_and_a_status(stored, shown):
    assert shareable_error(stored) == shown
    assert shareable_reason(f"the judge failed: {stored}") == f"the judge failed: {shown}"
    assert shareable_reason("Correct: it is Oslo") == "Correct: it is Oslo"


def test_a_key_in_an_exception_reaches_no_file_and_no_notice(home, capsys):
    def system(question, context):
        if "dog" in context:
            raise PermissionError(f"bad key {KEY}")
        return "a cat"

    def judge(question, golds, prediction):
        raise qa.InputError(f"bad key {KEY}")

    data = [question("A fox.", "fox", id="1"), question("A dog.", "dog", id="2")]
    results = qa.evaluate(data, system, keep_going=True, save="answers.jsonl")
    judged = qa.judge(results, using=judge, keep_going=True, save="verdicts.jsonl")
    assert (judged["judge_reason"][0], judged["error"][1]) == ("the judge failed: InputError", "PermissionError")
    qa.save_results(judged, "results.jsonl")
    written = [(home / f"{name}.jsonl").read_text() for name in ("answers", "verdicts", "results")]
    assert KEY not in "".join([*written, *capsys.readouterr()])


def test_a_key_that_an_earlier_release_saved_reaches_no_view(home):
    data = [{"id": id_, "question": f"Who is {id_}?", "answers": ["Ann"]} for id_ in "ab"]
    failed = qa.evaluate(data, lambda question: {"a": "Bo"}[question[-2]], keep_going=True)
    old = qa.judge(failed, using=lambda *_: 1 / 0, keep_going=True)
    old = old.assign(
        error=[None, f"AuthenticationError: {KEY}"], judge_reason=[f"the judge failed: OSError: {KEY}", ""]
    )
    qa.report(qa.load_results(qa.save_results(old, "old.parquet")), "report.html")
    for shown in (home.joinpath("report.html").read_text("utf-8"), qa.show(old)._repr_html_()):
        assert "AuthenticationError" in shown and KEY not in shown
    assert KEY not in str([qa.Explorer(old).get_state(), qa.Tagger(old, qa.TagStore("tags.db")).get_state()])
