import os
import subprocess
import sys
from ctypes.util import find_library

import numpy as np
import pytest

from qa_lab.models.loading import assemble
from qa_lab.models.settings import Settings
from qa_lab.training import epochs
from qa_lab.training.lessons import lessons_for


def test_cutting_a_batch_finer_to_save_memory_changes_no_gradient(starter, monkeypatch):
    settings = Settings(units=4, dimensions=8, modelling_layers=1, dropout=0.0)
    model = assemble("tiny", settings, None)
    lessons = lessons_for(model, starter.head(12), np.random.default_rng(0))
    training = epochs.Stepper(model.network)
    fresh = training.get_state()

    def moments_after_a_step():
        training.set_state(fresh)
        loss = training.step(lessons, lessons.batches[0], rate=0.0, number=0)
        return training._shard_count(lessons.lengths), loss, training.get_state()

    halves, loss, moments = moments_after_a_step()
    monkeypatch.setattr(epochs, "DEEP_SHARD_TOKENS", 300)
    pieces, finer_loss, finer_moments = moments_after_a_step()

    assert halves == 2 < pieces
    np.testing.assert_allclose(finer_loss, loss, rtol=1e-5)
    for name, values in moments.items():
        np.testing.assert_allclose(finer_moments[name], values, atol=1e-6, err_msg=name)


@pytest.mark.slow
@pytest.mark.skipif(not find_library("c_malloc_debug"), reason="needs glibc's checking allocator")
def test_shards_that_meet_a_new_shape_together_leave_the_heap_whole():
    """The shards of a small batch often share a passage, so both threads build the same oneDNN kernels at once.

    It is a race, so a relapse fails only some runs.
    """
    program = (
        "import qa_lab as qa\n"
        "for size in (4, 6, 8, 10, 12):\n"
        "    qa.train('ceos', 'starter', out=f'runs/{size}', units=20 + size, batch_size=size, epochs=2)"
    )
    checked = os.environ | {"LD_PRELOAD": find_library("c_malloc_debug"), "MALLOC_CHECK_": "3"}
    finished = subprocess.run([sys.executable, "-c", program], env=checked, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr[-500:]
