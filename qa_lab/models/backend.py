"""The one place that imports TensorFlow, so that its options are set first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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


with _native_log_muted():
    import keras
    import tensorflow as tf
    from keras import ops

    tf.config.list_physical_devices()

Tensor = Any

__all__ = ["Tensor", "keras", "ops", "tf"]
