import numpy as np

from qa_lab.corpus.datasets import examples_of
from qa_lab.models.batching import Lexicon
from qa_lab.models.network import Network
from qa_lab.models.settings import Settings
from qa_lab.models.vectors import load_vectors
from qa_lab.training import stepper
from qa_lab.training.data import label


def test_cutting_a_batch_finer_to_save_memory_changes_no_gradient(starter, monkeypatch):
    settings = Settings(units=4, dimensions=8, modelling_layers=1, dropout=0.0)
    rows = starter.head(12)
    lexicon = Lexicon(examples_of(rows), load_vectors("minilm", 8, None))
    pairs, labels = label(rows, lexicon, settings)
    training = stepper.Stepper(Network(settings))
    fresh = training.get_state()

    def moments_after_a_step():
        training.set_state(fresh)
        loss = training.step(lexicon, pairs, labels, rate=0.0, number=0)
        return training._shard_count(pairs), loss, training.get_state()

    halves, loss, moments = moments_after_a_step()
    monkeypatch.setattr(stepper, "DEEP_SHARD_TOKENS", 300)
    pieces, finer_loss, finer_moments = moments_after_a_step()

    assert halves == 2 < pieces
    np.testing.assert_allclose(finer_loss, loss, rtol=1e-5)
    for name, values in moments.items():
        np.testing.assert_allclose(finer_moments[name], values, atol=1e-6, err_msg=name)
