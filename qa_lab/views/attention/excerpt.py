"""The part of a passage that a figure has room for."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from qa_lab.core.messages import counted
from qa_lab.core.protocol import Array, Span
from qa_lab.core.text import covering

SPAN_END_TOKENS = 20  # a very long span is sure to keep only this many at each end


class Excerpt:
    """The tokens of the `spans` and those nearest to them, `count` in all, with a column for each gap."""

    def __init__(self, text: str, tokens: Sequence[Span], spans: Sequence[Span], count: int) -> None:
        self._tokens = tokens
        covered = [covering(tokens, span) for span in spans]
        needed = {token for span in covered for token in span[:SPAN_END_TOKENS] + span[-SPAN_END_TOKENS:]} or {0}
        distance = np.min([np.abs(np.arange(len(tokens)) - token) for token in needed], axis=0)
        kept = set(np.argsort(distance, kind="stable")[: max(count, len(needed))].tolist())

        columns: list[tuple[int | None, str]] = []
        for is_kept, group in groupby(range(len(tokens)), kept.__contains__):
            stretch = list(group)
            if is_kept or len(stretch) == 1:
                columns += [(token, text[slice(*tokens[token])]) for token in stretch]
            else:
                columns.append((None, f"… {counted(len(stretch), 'token')}"))
        # A model that reads in windows explains only one of them.
        if text[: tokens[0][0]].strip():
            columns[: columns[0][0] is None] = [(None, "… earlier text")]
        if text[tokens[-1][1] :].strip():
            columns[len(columns) - (columns[-1][0] is None) :] = [(None, "… later text")]
        self._shown = [token for token, _ in columns]
        self.labels = [label for _, label in columns]
        self.breaks = [column for column, token in enumerate(self._shown) if token is None]

    def cut(self, values: Array) -> Array:
        """From a column for each token to a column for each label, with NaN at the breaks."""
        cut = values[:, [token or 0 for token in self._shown]].astype(float)
        cut[:, self.breaks] = np.nan
        return cut

    def columns(self, span: Span | None) -> range:
        inside = set(covering(self._tokens, span)) if span else set()
        found = [column for column, token in enumerate(self._shown) if token in inside]
        return range(found[0], found[-1] + 1) if found else range(0)
