"""HybridSAC's policies. Saved models pickle these classes by path."""

import copy
from collections.abc import Iterable
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, get_actor_critic_arch
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from sb3_foodcollector.common.acting import (
    ActingPolicy,
    ExtractorChoice,
    encode,
    extractor_class,
    extractor_options,
    favour_first_choices,
)
from sb3_foodcollector.common.actions import ActionCodec
from sb3_foodcollector.common.distributions import HybridDistribution
from sb3_foodcollector.common.frames import Frames, action_masks, count_frames
from sb3_foodcollector.common.optimizers import OPTIMIZERS
from sb3_foodcollector.networks.transformer import ChunkTransformer
from sb3_foodcollector.sac_hybrid.actor import HybridActor
from sb3_foodcollector.sac_hybrid.critics import Critics, OneStepQ, TransformerQ
from sb3_foodcollector.sac_hybrid.replay_buffer import States
from sb3_foodcollector.validation import (
    check_choice,
    check_count,
    check_flag,
    check_names,
    check_transformer_sizes,
    option_names,
)

MAX_STEPS = 256
MAX_CRITICS = 32


class HybridSACPolicy(ActingPolicy):
    """A hybrid actor, critics of either kind, and their targets.

    :param critic: ``"one_step"`` or ``"transformer"``.
    :param chunk_length: The most actions that a transformer critic reads.
    :param width: Size of its tokens.
    :param n_layers: Its layers.
    :param n_heads: Its attention heads. They must divide ``width``.
    :param previous_actions: An agent's last actions that the actor and the critics get with a frame's features.
    :param net_arch: The MLPs' sizes, or ``dict(pi=..., qf=...)``. A transformer critic's MLP follows the transformer.
    :param features_extractor_class: A class, or a name in :data:`~sb3_foodcollector.common.extractors.EXTRACTORS`.
    :param share_features_extractor: Let the actor read the critics' extractor, which only their loss trains.
    :param dead_zone: See :class:`~sb3_foodcollector.common.actions.ActionCodec`.
    :param first_choice_logit: The initial bias toward each branch's first choice. By default 4 for hybrid actions.
    :param optimizer_class: A class, or a name in :data:`~sb3_foodcollector.common.optimizers.OPTIMIZERS`.
    """

    default_extractor = "flatten"

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        critic: str = "one_step",
        chunk_length: int = 4,
        width: int = 64,
        n_layers: int = 1,
        n_heads: int = 2,
        previous_actions: int = 0,
        net_arch: list[int] | dict[str, list[int]] | None = None,
        activation_fn: type[nn.Module] = nn.ReLU,
        n_critics: int = 2,
        features_extractor_class: ExtractorChoice | None = None,
        features_extractor_kwargs: dict[str, Any] | None = None,
        share_features_extractor: bool = False,
        normalize_images: bool = True,
        dead_zone: float | None = 0.3,
        first_choice_logit: float | None = None,
        optimizer_class: type[th.optim.Optimizer] | str = "adam",
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        self._options = {name: value for name, value in locals().items() if name in option_names(HybridSACPolicy)}
        _check_options(self._options)
        extractor = extractor_class(
            features_extractor_class or self.default_extractor, features_extractor_kwargs, observation_space
        )
        super().__init__(
            observation_space,
            action_space,
            extractor,
            extractor_options(extractor, features_extractor_kwargs, normalize_images),
            normalize_images=normalize_images,
            optimizer_class=OPTIMIZERS[optimizer_class] if isinstance(optimizer_class, str) else optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
            squash_output=True,
        )
        self.action_codec = ActionCodec(action_space, True, dead_zone)
        self.previous_actions, self.share_features_extractor = previous_actions, share_features_extractor
        self.chunk_length = chunk_length if critic == "transformer" else 1
        default_arch = {"pi": [256, 256], "qf": [64] if critic == "transformer" else [256, 256]}
        actor_arch, critic_arch = get_actor_critic_arch(
            net_arch if isinstance(net_arch, list) else default_arch | (net_arch or {})
        )

        features = self.make_features_extractor()
        state_size, action_size = features.features_dim + self.memory_size, self.action_codec.n_features
        self.actor = HybridActor(features, state_size, self.action_codec, actor_arch, activation_fn)
        favour_first_choices(self.actor.logit_nets, first_choice_logit, action_space)

        def make_q_network() -> nn.Module:
            if critic == "one_step":
                return OneStepQ(state_size, action_size, critic_arch, activation_fn)
            transformer = ChunkTransformer(state_size, action_size, chunk_length, width, n_layers, n_heads)
            return TransformerQ(transformer, critic_arch, activation_fn)

        self.critic = Critics(
            features if share_features_extractor else self.make_features_extractor(),
            [make_q_network() for _ in range(n_critics)],
        )
        self.critic_target = copy.deepcopy(self.critic).requires_grad_(False).eval()
        critics = set(self.critic.parameters())
        self.actor.optimizer = self._optimizer([p for p in self.actor.parameters() if p not in critics], lr_schedule)
        self.critic.optimizer = self._optimizer(self.critic.parameters(), lr_schedule)

    def _optimizer(self, parameters: Iterable[nn.Parameter], lr_schedule: Schedule) -> th.optim.Optimizer:
        defaults: dict[str, Any] = {"fused": True} if self.optimizer_class is th.optim.Adam else {}
        return self.optimizer_class(parameters, lr=lr_schedule(1), **defaults | self.optimizer_kwargs)  # type: ignore[call-arg]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return self._options | {"lr_schedule": self._dummy_schedule}

    def set_training_mode(self, mode: bool) -> None:
        if mode != self.training:  # SB3 asks twice for every step, and each change visits every module.
            self.train(mode)
            self.critic_target.eval()

    @property
    def memory_size(self) -> int:
        return self.previous_actions * self.action_codec.n_features

    def encode(self, extractor: BaseFeaturesExtractor, states: States) -> Tensor:
        """What the actor's and the critics' own layers take."""
        features = encode(extractor, states.frames, self.observation_space, self.normalize_images)
        return th.cat([features, states.history], dim=1) if self.previous_actions else features

    def distribution(self, frames: Frames, memory: Tensor) -> HybridDistribution:
        return self.actor(self.encode(self.actor.features_extractor, States(frames, memory)), action_masks(frames))

    def remember(self, memory: Tensor, samples: Tensor) -> Tensor:
        if not self.previous_actions:
            return memory
        return th.cat([memory, self.actor.action_features(samples)], dim=1)[:, self.action_codec.n_features :]

    def act(self, frames: Frames, memory: Tensor, deterministic: bool) -> tuple[Tensor, Tensor]:
        samples = self.distribution(frames, memory).get_actions(deterministic)
        return samples, self.remember(memory, samples)

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        """The distribution's samples, with each observation taken for the first of an episode."""
        memory = th.zeros(count_frames(observation), self.memory_size, device=self.device)
        return self.act(observation, memory, deterministic)[0]

    forward = _predict


def _check_options(options: dict[str, Any]) -> None:
    check_choice("critic", options["critic"], ("one_step", "transformer"))
    for name, low, high in (
        ("chunk_length", 1, MAX_STEPS),
        ("previous_actions", 0, MAX_STEPS),
        ("n_critics", 1, MAX_CRITICS),
    ):
        check_count(name, options[name], low, high)
    check_transformer_sizes(options["width"], options["n_layers"], options["n_heads"])
    check_flag("share_features_extractor", options["share_features_extractor"])
    if isinstance(options["optimizer_class"], str):
        check_choice("optimizer_class", options["optimizer_class"], OPTIMIZERS)
    if not isinstance(options["net_arch"], list | dict | None):
        raise ValueError(f"net_arch must be a list of sizes or dict(pi=..., qf=...), not {options['net_arch']!r}.")
    if isinstance(options["net_arch"], dict):
        check_names(options["net_arch"], ("pi", "qf"), "net_arch")


class MlpPolicy(HybridSACPolicy):
    """Each frame is flattened."""


class CnnPolicy(HybridSACPolicy):
    """Each frame goes through a CoordConv-ResNet."""

    default_extractor = "resnet"


class MultiInputPolicy(HybridSACPolicy):
    """Each Dict observation goes through SB3's ``CombinedExtractor``."""

    default_extractor = "combined"
