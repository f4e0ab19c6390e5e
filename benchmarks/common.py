"""What the benchmarks share."""

import os
import platform
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path


def real_data() -> Path:
    if not os.environ.get("QA_LAB_REAL_DATA"):
        raise SystemExit("Set QA_LAB_REAL_DATA to a folder of SQuAD files; benchmarks/README.md lists them.")
    return Path(os.environ["QA_LAB_REAL_DATA"]).resolve()


def heading(title: str) -> None:
    print(f"\n{title} ({platform.machine()}, {os.cpu_count()} cores)")


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def peak_memory() -> int:
    """This process's, in bytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
