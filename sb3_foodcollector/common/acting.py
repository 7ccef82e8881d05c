"""What our policies share in order to act: encoding frames, and ``predict`` with a memory."""

import inspect
import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor, NatureCNN
from torch import Tensor, nn

from sb3_foodcollector.common.actions import ActionCodec
from sb3_foodcollector.common.extractors import EXTRACTORS, GridAwareExtractor
from sb3_foodcollector.common.frames import Frames, count_frames, to_frames, unpacked
from sb3_foodcollector.common.packed_grids import PackedGrids
from sb3_foodcollector.common.sparse_convolution import convolve_packed
from sb3_foodcollector.spaces import HybridBox
from sb3_foodcollector.validation import check_choice, check_names

ExtractorChoice = type[BaseFeaturesExtractor] | str
_HYBRID_FIRST_CHOICE_LOGIT = 4.0


def extractor_class(
    choice: ExtractorChoice, options: dict[str, Any] | None, space: spaces.Space
) -> type[BaseFeaturesExtractor]:
    """The class that ``choice`` is or names, once its options are known to fit."""
    if isinstance(choice, str):
        check_choice("A features extractor's name", choice, EXTRACTORS)
        choice = EXTRACTORS[choice]
    if choice in EXTRACTORS.values():
        check_names(options or {}, list(inspect.signature(choice).parameters)[1:], choice.__name__)
        if isinstance(space, spaces.Dict) != (choice is EXTRACTORS["combined"]):
            raise ValueError(f"Use MultiInputPolicy if, and only if, observations are a Dict. Here they are {space}.")
    return choice


def extractor_options(
    extractor: type[BaseFeaturesExtractor], options: dict[str, Any] | None, normalize_images: bool
) -> dict[str, Any]:
    """``options``, and what SB3's own policies add to them."""
    is_normalized = not normalize_images and issubclass(extractor, NatureCNN | CombinedExtractor)
    return (options or {}) | ({"normalized_image": True} if is_normalized else {})


def encode(extractor: nn.Module, frames: Frames, space: spaces.Space, normalize_images: bool) -> Tensor:
    if isinstance(frames, PackedGrids) and isinstance(extractor, GridAwareExtractor):
        return extractor.forward_packed(frames)
    if isinstance(frames, PackedGrids) and type(extractor) is NatureCNN and frames.bits.is_cpu:
        first, *others = extractor.cnn
        maps = convolve_packed(first, frames)  # type: ignore[arg-type]
        for layer in others:
            maps = layer(maps)
        return extractor.linear(maps)
    return extractor(preprocess_obs(unpacked(frames), space, normalize_images))


def favour_first_choices(heads: nn.ModuleList, logit: float | None, action_space: spaces.Space) -> None:
    """Set the bias of each branch's first choice. By default only hybrid actions get one."""
    if logit is None:
        logit = _HYBRID_FIRST_CHOICE_LOGIT if isinstance(action_space, HybridBox) else 0.0
    for head in heads:
        nn.init.constant_(head.get_parameter("bias")[:1], logit)


class ActingPolicy(BasePolicy):
    """A policy whose actor keeps all that it remembers of an agent in one vector."""

    action_codec: ActionCodec
    _stateless_calls = 0

    @property
    @abstractmethod
    def memory_size(self) -> int:
        """Length of that vector."""

    @property
    def needs_state(self) -> bool:
        """Whether it plays worse for a caller that drops the state."""
        return self.memory_size > 0

    @abstractmethod
    def act(self, frames: Frames, memory: Tensor, deterministic: bool) -> tuple[Tensor, Tensor]:
        """One decision of the actor alone: its sample and the next memory. A memory of zeros starts an episode."""

    def predict(
        self,
        observation: np.ndarray | dict[str, np.ndarray],
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """As in SB3. Pass the returned state back in, with ``episode_start`` true where an episode has just begun."""
        if isinstance(observation, tuple):
            raise ValueError(
                "predict() got a tuple. A Gymnasium env's reset() returns (observation, info): pass the first."
            )
        if self.training:
            self.set_training_mode(False)
        self._hint_if_state_is_dropped(state is None and episode_start is None)
        frames: Frames
        frames, vectorized = self.obs_to_tensor(observation)
        memory = th.zeros(count_frames(frames), self.memory_size, device=self.device)
        if isinstance(frames, Tensor):
            frames = to_frames(frames.cpu().numpy(), self.observation_space, self.device)
        if state is not None:
            if np.shape(state) != (1, *memory.shape):
                raise ValueError(f"state must be what predict() returned for these {len(memory)} agents, or None.")
            memory = th.tensor(state[0], device=self.device)
            if episode_start is not None:
                memory[th.tensor(episode_start, dtype=th.bool, device=self.device).reshape(-1).expand(len(memory))] = 0
        with th.no_grad():
            samples, memory = self.act(frames, memory, deterministic)
            actions = self.action_codec.to_env(samples)
        return actions if vectorized else actions.squeeze(axis=0), (memory.cpu().numpy(),)

    def _hint_if_state_is_dropped(self, stateless: bool) -> None:
        self._stateless_calls += stateless and self.needs_state
        if stateless and self._stateless_calls == 10:
            warnings.warn(
                "predict() is being called without its state, so the policy sees each frame as an episode's first. It "
                "plays better with: action, state = model.predict(obs, state, episode_start=dones)",
                stacklevel=4,
            )
