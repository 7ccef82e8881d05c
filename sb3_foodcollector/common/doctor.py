"""Notices the ways in which PPO fails while its loss curve still looks well."""

import warnings
from collections import Counter
from dataclasses import dataclass

_COLLAPSED_SHARE_OF_STD = 0.05
_BLOWN_UP_KL = 0.5
_MISMATCH_KL = 1e-3
_STALLED_BELOW_EPOCHS = 0.25
_UPDATES_IN_A_ROW = 3


class TrainingWarning(UserWarning):
    """Training goes on, but is unlikely to end well."""


@dataclass(frozen=True)
class UpdateReport:
    """What one update did.

    :param first_kl: The KL of its first minibatch, before any weight had changed.
    :param std_share: The smallest sigma, as a share of its initial value.
    :param std_at_floor: Whether a sigma has reached the lower end of its clamp.
    """

    timesteps: int
    first_kl: float
    mean_kl: float
    optimizer_steps: int
    epochs_completed: float
    stopped_by_kl: bool
    std_share: float
    std_at_floor: bool


class Doctor:
    """Warns once about each fault, with what to change."""

    def __init__(self) -> None:
        self._streaks: Counter[str] = Counter()
        self._said: set[str] = set()

    def examine(self, update: UpdateReport) -> None:
        self._note(
            update,
            "Sigma has collapsed",
            update.std_share < _COLLAPSED_SHARE_OF_STD or update.std_at_floor,
            f"it is {update.std_share:.1%} of its initial value, so the policy no longer explores and small steps give "
            "huge probability ratios. Raise ent_coef or the lower of log_std_bounds, or lower learning_rate.",
        )
        self._note(
            update,
            "The KL stop is freezing the actor",
            update.stopped_by_kl and (update.optimizer_steps <= 1 or update.epochs_completed < _STALLED_BELOW_EPOCHS),
            f"it ends updates after {update.epochs_completed:.2f} epochs. Lower learning_rate or raise target_kl.",
        )
        self._note(
            update,
            "Collection and update disagree",
            update.first_kl > _MISMATCH_KL,
            f"the KL is {update.first_kl:.2g} before any weight has changed. Dropout and BatchNorm act differently "
            "in the two. Set dropout to 0, and norm to 'group' or None.",
        )
        self._note(
            update,
            "The trust region has blown up",
            update.mean_kl - update.first_kl > _BLOWN_UP_KL,
            f"one update moved the policy by a KL of {update.mean_kl:.3g}, where 0.01 to 0.05 is usual. Lower "
            "learning_rate or lengthen warmup_steps, and go back to an earlier checkpoint.",
            updates_in_a_row=1,
        )

    def _note(
        self, update: UpdateReport, fault: str, seen: bool, advice: str, updates_in_a_row: int = _UPDATES_IN_A_ROW
    ) -> None:
        self._streaks[fault] = self._streaks[fault] + 1 if seen else 0
        if self._streaks[fault] >= updates_in_a_row and fault not in self._said:
            self._said.add(fault)
            warnings.warn(f"{fault} at step {update.timesteps:,}: {advice}", TrainingWarning, stacklevel=2)
