"""Policies with a transformer over a window of frames. Saved models pickle these classes by path."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule

from sb3_foodcollector.common.memory import Memory, WindowMemory
from sb3_foodcollector.common.policies import MemoryPolicy
from sb3_foodcollector.networks.transformer import TemporalTransformer
from sb3_foodcollector.ppo_transformer.symmetry import tie_weights
from sb3_foodcollector.validation import (
    MAX_WIDTH,
    check_choice,
    check_count,
    check_flag,
    check_number,
    check_transformer_sizes,
)

MAX_WINDOW = 1024


class TransformerPolicy(MemoryPolicy):
    """Encodes each frame, attends over an agent's last frames, and pools the result.

    :param window: Frames that the actor attends over. With 0 it has no transformer.
    :param critic_window: The same for the critic. By default it is the actor's.
    :param previous_action: Give each token the action that led to its frame. Nothing else shows an agent its speed.
    :param projection: Make each token from the frame's features with a linear layer. Otherwise they are the token.
    :param positions: Add sinusoidal positions to the tokens.
    :param width: Size of a token.
    :param n_layers: Transformer layers.
    :param n_heads: Attention heads. They must divide ``width``.
    :param feedforward: Hidden size of each layer's MLP. By default twice the width.
    :param dropout: Dropout in the layers. It is off while collecting, so any but 0 biases PPO's ratio.
    :param norm_first: LayerNorm before each part of a layer instead of after it.
    :param pooling: ``"last"`` or ``"mean"``.
    :param mirror_axes: Tie the weights so that frames with their rows reversed get the same values, and actions in
        which these axes have changed sign. None ties nothing.
    :param quarter_turns: With ``mirror_axes``, tie them for frames that are turned by right angles too. The first two
        axes, forward and right, turn with the frame.
    :param kwargs: As for :class:`~sb3_foodcollector.common.policies.MemoryPolicy`.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        window: int = 4,
        critic_window: int | None = None,
        previous_action: bool = True,
        projection: bool = True,
        positions: bool = True,
        width: int = 64,
        n_layers: int = 1,
        n_heads: int = 4,
        feedforward: int | None = None,
        dropout: float = 0.0,
        norm_first: bool = True,
        pooling: str = "last",
        net_arch: list[int] | dict[str, list[int]] | None = None,
        mirror_axes: list[int] | None = None,
        quarter_turns: bool = False,
        **kwargs: Any,
    ) -> None:
        check_count("window", window, 0, MAX_WINDOW)
        check_count("critic_window", critic_window or 0, 0, MAX_WINDOW)
        for name, flag in (("previous_action", previous_action), ("projection", projection), ("positions", positions)):
            check_flag(name, flag)
        check_transformer_sizes(width, n_layers, n_heads)
        feedforward = 2 * width if feedforward is None else feedforward
        check_count("feedforward", feedforward, 1, 4 * MAX_WIDTH)
        check_number("dropout", dropout, 0, 0.99)
        check_flag("norm_first", norm_first)
        check_flag("quarter_turns", quarter_turns)
        if quarter_turns and mirror_axes is None:
            raise ValueError("quarter_turns needs mirror_axes. Give them, or set quarter_turns to False.")
        check_choice("pooling", pooling, ("last", "mean"))
        if kwargs.get("share_features_extractor") and critic_window not in (None, window):
            raise ValueError("With share_features_extractor the critic uses the actor's window. Drop critic_window.")
        self._memory_options: dict[str, Any] = {
            "window": window,
            "critic_window": critic_window,
            "previous_action": previous_action,
            "projection": projection,
        }
        self._transformer_options: dict[str, Any] = {
            "width": width,
            "n_layers": n_layers,
            "n_heads": n_heads,
            "feedforward": feedforward,
            "dropout": dropout,
            "norm_first": norm_first,
            "pooling": pooling,
            "positions": positions,
        }
        super().__init__(
            observation_space, action_space, lr_schedule, net_arch=[64] if net_arch is None else net_arch, **kwargs
        )
        self.mirror_axes, self.quarter_turns = mirror_axes, quarter_turns
        if mirror_axes is not None:
            tie_weights(self, mirror_axes, quarter_turns)

    def make_memory(self, features_dim: int, for_critic: bool) -> Memory:
        options = self._memory_options
        window = options["critic_window" if for_critic and options["critic_window"] is not None else "window"]
        if not window:
            return Memory(features_dim)
        action_size = self.previous_action_size if options["previous_action"] else 0
        return WindowMemory(
            features_dim, action_size, TemporalTransformer(window, **self._transformer_options), options["projection"]
        )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        ties = {"mirror_axes": self.mirror_axes, "quarter_turns": self.quarter_turns}
        return super()._get_constructor_parameters() | self._memory_options | self._transformer_options | ties


class MlpPolicy(TransformerPolicy):
    """Each frame goes through one linear layer."""


class CnnPolicy(TransformerPolicy):
    """Each frame goes through a CoordConv-ResNet."""

    default_extractor = "resnet"


class MultiInputPolicy(TransformerPolicy):
    """Each Dict observation goes through SB3's ``CombinedExtractor``."""

    default_extractor = "combined"
