"""How near `qa.saturation`'s chance of a new category is to the truth, by simulation.

The k-th commonest category is 1/k as common as the first. The truth is the share of losses in categories not yet seen.
"""

import numpy as np

from qa_lab.tags.shares import saturation_curve

TRIALS = 2000


def main() -> None:
    random = np.random.default_rng(0)
    for kinds in (6, 15, 40):
        shares = (weights := 1 / np.arange(1, kinds + 1)) / weights.sum()
        for read in (25, 60, 100):
            draws = [random.choice(kinds, read, p=shares) for _ in range(TRIALS)]
            said = np.array([saturation_curve(list(map(str, drawn)))["chance_of_new"].iloc[-1] for drawn in draws])
            truth = np.array([1 - shares[np.unique(drawn)].sum() for drawn in draws])
            print(
                f"{kinds} categories, {read} read: truth {truth.mean():.1%}, "
                f"bias {(said - truth).mean():+.1%}, mean error {abs(said - truth).mean():.1%}"
            )


if __name__ == "__main__":
    main()
