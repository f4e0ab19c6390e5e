import zipfile

import numpy as np
import pytest

import qa_lab as qa
from qa_lab.models import vectors


@pytest.mark.parametrize("header", ["", "2 2\n", "\ufeff2 2\r\n"])
def test_a_header_is_no_word_and_tokens_may_hold_spaces(home, monkeypatch, header):
    (home / "v.txt").write_bytes(f"{header}. . . 1 2\nfox 3 4 \n".encode())
    for _ in range(2):
        table = vectors.load_vectors(str(home / "v.txt"), 100)
        assert table.lookup([". . .", "Fox", "2"]).tolist() == [[1, 2], [3, 4], [0, 0]]
        monkeypatch.setattr(vectors, "_parse", None)  # the second load must come from the cache


def test_a_bad_line_is_named(home):
    (home / "v.txt").write_text("a 1 2\nb 1\n")
    with pytest.raises(qa.InputError, match=r"v\.txt, line 2"):
        vectors.load_vectors(str(home / "v.txt"), 2)


def test_glove_comes_from_the_hub_archive(home, monkeypatch):
    with zipfile.ZipFile(home / "stand-in.zip", "w") as archive:
        archive.writestr("glove.6B.50d.txt", "fox" + " 0.5" * 50)
    files = {("stanfordnlp/glove", "glove.6B.zip"): home / "stand-in.zip"}
    monkeypatch.setattr(vectors, "hf_hub_download", lambda *name, revision: files[name])
    assert vectors.load_vectors("glove.6B.50d", 100).lookup(["fox"]).tolist() == [[0.5] * 50]


def test_with_no_network_the_error_says_what_to_fetch_and_where_to_put_it(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(vectors, "hf_hub_download", offline)
    with pytest.raises(qa.InputError, match=r"huggingface.co/stanfordnlp/glove/.*put it at .*glove.6B.zip"):
        vectors.load_vectors("glove.6B.50d", 50)


def test_every_word_gets_a_vector_and_a_stored_projection_is_used():
    fresh, words = vectors.load_vectors("minilm", 100), ["fox", "Zyxqvort", "😀", "\u200b"]
    np.testing.assert_allclose(np.linalg.norm(fresh.lookup(words), axis=1), 5, rtol=1e-5)
    np.testing.assert_allclose(
        vectors.load_vectors("minilm", 100, -fresh.projection).lookup(words), -fresh.lookup(words)
    )
