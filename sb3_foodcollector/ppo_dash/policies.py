"""Policies with the paper's network and a GRU. Saved models pickle these classes by path."""

from typing import Any, ClassVar

from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule

from sb3_foodcollector.common.acting import ExtractorChoice
from sb3_foodcollector.common.memory import ActionMemory, GRUMemory, Memory
from sb3_foodcollector.common.policies import MemoryPolicy
from sb3_foodcollector.ppo_dash.extractor import PAPER_WIDTH, DashExtractor
from sb3_foodcollector.spaces import OneHotGrid
from sb3_foodcollector.validation import MAX_WIDTH, check_count, check_flag, check_names, option_names


class DashPolicy(MemoryPolicy):
    """An encoder and a GRU that the actor and the critic share, then their heads.

    The encoder is a :class:`~sb3_foodcollector.ppo_dash.extractor.DashExtractor`, or for a one-hot grid a sparse
    one, unless ``features_extractor_class`` names another.

    :param recurrent: Whether there is a GRU.
    :param gru_size: Its width. By default the encoder's ``features_dim``.
    :param previous_action: Put the action that led to a frame beside the frame's features.
    :param kwargs: As for :class:`~sb3_foodcollector.common.policies.MemoryPolicy`.
    """

    extractor_defaults: ClassVar[dict[str, Any]] = {}
    shares_by_default: ClassVar[bool] = True
    grid_extractor: ClassVar[str] = "resnet"
    default_net_arch: ClassVar[tuple[int, ...]] = ()

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        recurrent: bool = True,
        gru_size: int | None = None,
        previous_action: bool = True,
        features_extractor_class: ExtractorChoice | None = None,
        features_extractor_kwargs: dict[str, Any] | None = None,
        share_features_extractor: bool | None = None,
        net_arch: list[int] | dict[str, list[int]] | None = None,
        **kwargs: Any,
    ) -> None:
        check_flag("recurrent", recurrent)
        check_flag("previous_action", previous_action)
        if gru_size is not None:
            check_count("gru_size", gru_size, 1, MAX_WIDTH)
        self.recurrent, self.gru_size, self.previous_action = recurrent, gru_size, previous_action
        if features_extractor_class is None:
            features_extractor_class = (
                self.grid_extractor if isinstance(observation_space, OneHotGrid) else DashExtractor
            )
        if features_extractor_class is DashExtractor:
            features_extractor_kwargs = (
                {"features_dim": PAPER_WIDTH} | self.extractor_defaults | (features_extractor_kwargs or {})
            )
            check_names(features_extractor_kwargs, option_names(DashExtractor) - {"observation_space"}, "DashExtractor")
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            features_extractor_class=features_extractor_class,
            features_extractor_kwargs=features_extractor_kwargs,
            share_features_extractor=self.shares_by_default
            if share_features_extractor is None
            else share_features_extractor,
            net_arch=list(self.default_net_arch) if net_arch is None else net_arch,
            **kwargs,
        )

    def make_memory(self, features_dim: int, for_critic: bool) -> Memory:
        action_size = self.previous_action_size if self.previous_action else 0
        if self.recurrent:
            size = self.gru_size or self.features_extractor_kwargs.get("features_dim", min(features_dim, MAX_WIDTH))
            return GRUMemory(features_dim, action_size, size)
        return ActionMemory(features_dim + action_size) if action_size else Memory(features_dim)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = ("recurrent", "gru_size", "previous_action")
        return super()._get_constructor_parameters() | {name: getattr(self, name) for name in own}


class MlpPolicy(DashPolicy):
    """No convolutions: 64 wide, with a hidden layer in each head.

    Its critic has an encoder and a GRU of its own unless ``share_features_extractor=True``. They cost little here, and
    in shared ones the loss of large returns drowns the policy's.
    """

    extractor_defaults: ClassVar[dict[str, Any]] = {"features_dim": 64, "convolutions": ()}
    grid_extractor = "linear"
    shares_by_default = False
    default_net_arch = (64,)


class CnnPolicy(DashPolicy):
    """For a picture: the paper's sizes."""


class MultiInputPolicy(DashPolicy):
    """For a Dict of pictures and vectors: the paper's sizes."""
