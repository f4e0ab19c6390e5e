"""Which free notes are alike. It is good enough to order notes, and too weak to name categories."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, leaves_list, ward
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from qa_lab.core.protocol import Array

NOTES_IN_A_GROUP = 6  # on average


def likeness(notes: Sequence[str]) -> Array:
    """The cosine between each two notes, by their runs of 4 to 6 letters. No note may be blank."""
    if not notes:
        return np.zeros((0, 0))
    runs = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 6), sublinear_tf=True).fit_transform(notes)
    # A run that few notes share tells of one loss's topic, and not of a kind of fault.
    shared = normalize(runs.multiply(runs.getnnz(axis=0) >= np.clip(len(notes) // 20, 2, 5)).tocsr())
    return (shared @ shared.T).toarray()


def in_groups(alike: Array, notes: Sequence[int]) -> list[list[int]]:
    """Some of the notes, by their positions, with like ones side by side in groups (Ward's method)."""
    if len(notes) < 3:
        return [list(notes)]
    distances = np.sqrt(np.clip(2 - 2 * alike[np.ix_(notes, notes)], 0, None))
    tree = ward(squareform(distances, checks=False))
    labels, groups = fcluster(tree, -(-len(notes) // NOTES_IN_A_GROUP), "maxclust"), dict[int, list[int]]()
    for leaf in leaves_list(tree):
        groups.setdefault(labels[leaf], []).append(notes[leaf])
    return list(groups.values())


def likest_first(alike: Array, notes: Sequence[int], members: Sequence[int]) -> list[int]:
    """The notes in order of their likeness to a category's members."""
    return sorted(notes, key=lambda note: -alike[note, members].sum())
