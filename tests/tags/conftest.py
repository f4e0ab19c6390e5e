import pytest

import qa_lab as qa


@pytest.fixture
def tags():
    return qa.TagStore("tags.db")


@pytest.fixture
def theirs():
    return qa.TagStore("theirs.db")


@pytest.fixture(scope="session")
def losses(results):
    return qa.sample_losses(results)
