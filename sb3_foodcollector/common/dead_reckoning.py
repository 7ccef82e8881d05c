"""An agent's velocity, estimated from its own actions. A sensor that moves with the agent doesn't show it."""

import math

import torch as th
from gymnasium import spaces
from torch import Tensor

from sb3_foodcollector.spaces import ActionLayout
from sb3_foodcollector.validation import check_number

_TOP_SPEED = 2.0  # Along one axis, in the units that the network gets.


class DeadReckoning:
    """For a body whose first three axes push it forward, push it right and turn it left. Collisions go unnoticed.

    :param options: ``kept``, the share of its velocity that it keeps through one decision, and ``turn_degrees``, how
        far a full turn takes it in one.
    """

    n_features = 2

    def __init__(self, action_space: spaces.Space, options: dict[str, float]) -> None:
        if ActionLayout.of(action_space).continuous < 3:
            raise ValueError(
                "dead_reckoning needs three continuous axes (forward, right and turn), and the actions are "
                f"{action_space}. Set dead_reckoning to None (null in a YAML file)."
            )
        if not isinstance(options, dict) or options.keys() != {"kept", "turn_degrees"}:
            raise ValueError(f"dead_reckoning must be None, or give kept and turn_degrees. It is {options!r}.")
        check_number("dead_reckoning's kept", options["kept"], 0, 0.999)
        check_number("dead_reckoning's turn_degrees", options["turn_degrees"], -180, 180)
        self.kept, self.half_turn = options["kept"], math.radians(options["turn_degrees"]) / 2

    def __call__(self, velocities: Tensor, actions: Tensor) -> Tensor:
        """The velocities after ``actions``, forward and right as the agent then faces."""
        angles = self.half_turn * actions[:, 2:3]
        cos, sin = angles.cos(), angles.sin()

        def half_turned(vectors: Tensor) -> Tensor:
            forward, right = vectors[:, :1], vectors[:, 1:]
            return th.cat([cos * forward - sin * right, sin * forward + cos * right], dim=1)

        # The push acts all through the turn, and so on average at its middle.
        return half_turned(self.kept * half_turned(velocities) + (1 - self.kept) * _TOP_SPEED * actions[:, :2])
