"""The one place that imports TensorFlow, so that its options are set first."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qa_lab.core.messages import InputError, notice

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # off by default on AVX2 processors, where it is still faster
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "2")  # each such thread fills its own large cache of oneDNN kernels
# Two threads that share oneDNN's own cache can corrupt the heap. TensorFlow's caches, one a thread, remain.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")
if (os.cpu_count() or 1) <= 2:  # batches run in halves, one to a core, so splitting each op again only adds waiting
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


@contextmanager
def _native_log_muted() -> Iterator[None]:
    """TensorFlow's start-up banner ignores its own log level, and would land in every notebook."""
    stderr = os.dup(2)
    try:
        if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3":
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


@contextmanager
def _keras_on_tensorflow() -> Iterator[None]:
    """Keras reads its backend once, when it is imported, and the GRU here is written in TensorFlow's ops."""
    chosen, too_late = os.environ.get("KERAS_BACKEND"), "keras" in sys.modules
    os.environ["KERAS_BACKEND"] = "tensorflow"
    try:
        yield
    finally:
        os.environ.pop("KERAS_BACKEND")
        if chosen is not None:
            os.environ["KERAS_BACKEND"] = chosen
    if chosen not in (None, "", "tensorflow") and not too_late:
        notice(f"qa_lab's models need TensorFlow, so Keras runs on it in this process, despite KERAS_BACKEND={chosen}")


with _keras_on_tensorflow(), _native_log_muted():
    try:
        import tensorflow as tf  # isort: skip (first, so that Keras is left alone if TensorFlow is missing)
        import keras
        from keras import ops
    except ImportError as error:
        raise InputError(
            f"qa_lab's own models need TensorFlow, which could not be imported ({error}). If it has a release for your "
            "system and Python, run: pip install tensorflow. Predictions files, functions and hf: models don't need it."
        ) from error
    tf.config.list_physical_devices()

if keras.backend.backend() != "tensorflow":
    raise InputError(
        f"qa_lab's own models need Keras on TensorFlow, and it was already imported on {keras.backend.backend()}. "
        "Restart Python, and load the model before importing Keras."
    )

Tensor = Any

__all__ = ["Tensor", "keras", "ops", "tf"]
