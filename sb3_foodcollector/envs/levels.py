"""Which generated levels are for training, and which are held back."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from sb3_foodcollector.validation import check_count

LEVEL_OPTION = "level"
"""The reset option that asks for one level by its seed. Nothing else starts a level that is held back."""

MAX_HELD_BACK = 10_000
Seeds = str | Sequence[int]


class Levels:
    """An env that has these as its ``level_seeds`` takes part in the generalisation protocol.

    :param train: A list of seeds, or a span such as ``"0-94"``, with both ends.
    :param held_back: The same. None of them may be in ``train``.
    """

    def __init__(self, train: Seeds, held_back: Seeds, largest: int = 2**31 - 1) -> None:
        self.train, self.held_back = (
            _read_seeds("training", train, largest),
            _read_seeds("held-back", held_back, largest),
        )
        check_count("The number of held-back seeds", len(self.held_back), 1, MAX_HELD_BACK)
        training = self.train if isinstance(self.train, range) else set(self.train)
        if shared := [seed for seed in self.held_back if seed in training]:
            raise ValueError(
                f"{len(shared):,} of the held-back seeds are training seeds too, the first being {shared[0]}. "
                "Give seeds that don't overlap, such as 0-94 and 95-99."
            )

    def draw(self, random: np.random.Generator) -> int:
        return self.train[int(random.integers(len(self.train)))]


def _read_seeds(kind: str, seeds: Any, largest: int) -> Sequence[int]:
    if isinstance(seeds, str) and (span := re.fullmatch(r"\s*(\d+)\s*-\s*(\d+)\s*", seeds)):
        seeds = range(int(span[1]), int(span[2]) + 1)
    if not isinstance(seeds, range | list | tuple) or not seeds:
        raise ValueError(
            f"The {kind} seeds must be a rising span such as 0-94 or a list such as [3, 7], not {seeds!r}. "
            "On the zoo's command line a span needs inner quotes, as train_seeds:\"'0-94'\"."
        )
    for seed in (seeds[0], seeds[-1]) if isinstance(seeds, range) else seeds:
        check_count(f"A {kind} seed", seed, 0, largest)
    if isinstance(seeds, range):
        return seeds
    seed, count = Counter(seeds).most_common(1)[0]
    if count > 1:
        raise ValueError(f"The {kind} seeds have {seed} twice. Keep each once.")
    return [int(seed) for seed in seeds]
