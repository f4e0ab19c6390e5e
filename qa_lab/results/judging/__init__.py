"""Is an answer that matches no gold exactly still right? docs/judging.md describes the judges."""

from qa_lab.results.judging.table import judge

__all__ = ["judge"]
