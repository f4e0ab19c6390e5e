import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import qa_lab as qa

settings.register_profile(
    "quick", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Workers take the longest tests first. The browser tests stay with one worker, which starts one server."""
    items.sort(key=lambda item: (item.path.name != "test_install.py", item.path.parent.name != "notebooks"))
    for item in items:
        if item.path.parent.name == "browser":
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own tags, runs, cache or API account."""
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-only-for-tests")
    monkeypatch.setenv("QA_LAB_HOME", str(tmp_path))
    monkeypatch.setenv("QA_LAB_CACHE", str(tmp_path / "cache"))
    for name in ("QA_LAB_TRAIN", "QA_LAB_DEV", "QA_LAB_ADVERSARIAL", "QA_LAB_HF_MODEL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture(scope="session")
def starter():
    return qa.load_dataset("starter")


@pytest.fixture(scope="session")
def s_bidaf():
    return qa.load_model("s-bidaf")


@pytest.fixture(scope="session")
def results(starter):
    """A table with every common kind in it, made without TensorFlow."""

    def guess(number, row):
        gold, start = row.answers[0], row.answer_starts[0]
        return [gold, row.context[max(start - 12, 0) : start + len(gold)], row.context[:15], row.context[-20:]][
            number % 4
        ]

    return qa.evaluate(
        starter, {row.id: guess(number, row) for number, row in enumerate(starter.itertuples())}, name="guess"
    )


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("QA_LAB_REAL_DATA"):
        pytest.skip("QA_LAB_REAL_DATA doesn't name a folder of SQuAD files")
    return Path(os.environ["QA_LAB_REAL_DATA"]).resolve()
