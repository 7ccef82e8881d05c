"""An actor-critic policy with a hybrid action head, and memory as a part."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import create_mlp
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
from sb3_foodcollector.common.critic_thread import CriticThread
from sb3_foodcollector.common.dead_reckoning import DeadReckoning
from sb3_foodcollector.common.distributions import HybridDistribution, masked_logits
from sb3_foodcollector.common.frames import Frames, action_masks, count_frames
from sb3_foodcollector.common.memory import GRUMemory, Memory
from sb3_foodcollector.common.optimizers import OPTIMIZERS
from sb3_foodcollector.common.rollout_buffer import History
from sb3_foodcollector.networks.resnet import CoordConvResNet
from sb3_foodcollector.networks.transformer import SpatialTransformer, TemporalTransformer
from sb3_foodcollector.validation import check_choice, check_names, check_number, option_names


class AgentState(NamedTuple):
    """What agents carry from one decision to the next, a row each. A row of zeros is the start of an episode."""

    started: Tensor
    previous_action: Tensor
    actor: Tensor
    critic: Tensor

    def restarted(self, where: Tensor) -> AgentState:
        return AgentState(*(part.masked_fill(where[:, None], 0) for part in self))


class MemoryPolicy(ActingPolicy, ActorCriticPolicy):
    """Each of the actor and the critic is an extractor, a :class:`Memory` and an MLP. Subclasses make the memories.

    SB3's methods that take observations alone, such as ``forward``, treat each as the first of an episode.

    :param features_extractor_class: A class, or a name in :data:`EXTRACTORS`.
    :param critic_extractor_class: The same for the critic. By default it is built like the actor's.
    :param critic_extractor_kwargs: Its options. By default the actor's, if the class is too.
    :param share_features_extractor: Let the critic use the actor's extractor and memory.
    :param log_std_bounds: log sigma is clamped to this range.
    :param squash_output: Bound continuous actions with tanh instead of clipping.
    :param dead_zone: See :class:`ActionCodec`.
    :param first_choice_logit: The initial bias toward each branch's first choice, which is "do nothing" in Unity.
        By default 4 for hybrid actions, where a random switch can keep an agent from moving, and else 0.
    :param linear_discrete_head: Take the logits straight from the memory's output, not from the actor's MLP.
    :param auxiliary_value: Let the actor predict returns too, with weights of its own. Nothing uses the prediction, but
        its loss teaches the actor's layers sooner than the policy gradient alone does.
    :param dead_reckoning: Options of a :class:`DeadReckoning`, whose velocity then joins the previous action.
    :param optimizer_class: A class, or a name in :data:`OPTIMIZERS`.
    :param kwargs: As for SB3's ``ActorCriticPolicy``.
    """

    default_extractor = "linear"

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        features_extractor_class: ExtractorChoice | None = None,
        features_extractor_kwargs: dict[str, Any] | None = None,
        critic_extractor_class: ExtractorChoice | None = None,
        critic_extractor_kwargs: dict[str, Any] | None = None,
        share_features_extractor: bool = False,
        log_std_bounds: tuple[float, float] = (-5.0, 2.0),
        squash_output: bool = False,
        dead_zone: float | None = 0.3,
        first_choice_logit: float | None = None,
        linear_discrete_head: bool = False,
        auxiliary_value: bool = False,
        dead_reckoning: dict[str, float] | None = None,
        optimizer_class: type[th.optim.Optimizer] | str = "adam",
        activation_fn: type[nn.Module] = nn.ReLU,
        ortho_init: bool = False,
        **kwargs: Any,
    ) -> None:
        check_names(kwargs, option_names(type(self)), "policy_kwargs")
        if kwargs.get("use_sde"):
            raise ValueError("use_sde is not supported with memory and hybrid actions. Leave it off.")
        check_number(
            "log_std_init, which must be within log_std_bounds,", kwargs.get("log_std_init", 0.0), *log_std_bounds
        )
        if share_features_extractor and (critic_extractor_class or critic_extractor_kwargs):
            raise ValueError(
                "With share_features_extractor the critic has no extractor of its own. Drop one of the two."
            )
        actor_class = extractor_class(
            features_extractor_class or self.default_extractor, features_extractor_kwargs, observation_space
        )
        features_extractor_kwargs = extractor_options(
            actor_class, dict(features_extractor_kwargs or {}), kwargs.get("normalize_images", True)
        )
        if critic_extractor_class is None and critic_extractor_kwargs is None:
            critic_extractor_kwargs = features_extractor_kwargs
        self.critic_extractor_class = extractor_class(
            critic_extractor_class or actor_class, critic_extractor_kwargs, observation_space
        )
        self.critic_extractor_kwargs = {} if critic_extractor_kwargs is None else critic_extractor_kwargs
        self.log_std_bounds, self.dead_zone = log_std_bounds, dead_zone
        self.first_choice_logit, self.linear_discrete_head = first_choice_logit, linear_discrete_head
        self.auxiliary_value, self.dead_reckoning = auxiliary_value, dead_reckoning
        self._reckon = None if dead_reckoning is None else DeadReckoning(action_space, dead_reckoning)
        if isinstance(optimizer_class, str):
            check_choice("optimizer_class", optimizer_class, OPTIMIZERS)
            optimizer_class = OPTIMIZERS[optimizer_class]
        self.critic_thread = CriticThread()
        # SB3 would give the critic a copy of the actor's extractor, and allows squashing only with gSDE.
        self._own_critic, self._squash = not share_features_extractor, squash_output
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            features_extractor_class=actor_class,
            features_extractor_kwargs=features_extractor_kwargs,
            activation_fn=activation_fn,
            ortho_init=ortho_init,
            optimizer_class=optimizer_class,
            **kwargs,
        )

    def make_memory(self, features_dim: int, for_critic: bool) -> Memory:
        return Memory(features_dim)

    def _build(self, lr_schedule: Schedule) -> None:
        self.share_features_extractor, self._squash_output = not self._own_critic, self._squash
        self.action_codec = ActionCodec(self.action_space, self._squash, self.dead_zone)
        self.actor_memory = self.critic_memory = self.make_memory(self.features_dim, for_critic=False)
        if self._own_critic:
            self.vf_features_extractor = self.critic_extractor_class(
                self.observation_space, **self.critic_extractor_kwargs
            )
            self.critic_memory = self.make_memory(self.vf_features_extractor.features_dim, for_critic=True)
        self._build_heads()
        defaults: dict[str, Any] = {"fused": True} if self.optimizer_class is th.optim.Adam else {}
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **defaults | self.optimizer_kwargs)  # type: ignore[call-arg]

    def _build_heads(self) -> None:
        sizes = self.net_arch if isinstance(self.net_arch, dict) else {"pi": self.net_arch, "vf": self.net_arch}
        check_names(sizes, ("pi", "vf"), "net_arch")
        actor_sizes = [self.actor_memory.output_size, *sizes.get("pi", [])]
        critic_sizes = [self.critic_memory.output_size, *sizes.get("vf", [])]
        self.actor_mlp = nn.Sequential(*create_mlp(actor_sizes[0], 0, actor_sizes[1:], self.activation_fn))
        self.critic_mlp = nn.Sequential(*create_mlp(critic_sizes[0], 0, critic_sizes[1:], self.activation_fn))
        self.value_net = nn.Linear(critic_sizes[-1], 1)
        self.auxiliary_value_net = nn.Linear(actor_sizes[-1], 1) if self.auxiliary_value else None

        layout = self.action_codec.layout
        self.log_std = nn.Parameter(th.full((layout.continuous,), float(self.log_std_init)))
        self.mean_net = nn.Linear(actor_sizes[-1], layout.continuous) if layout.continuous else None
        logits_input = actor_sizes[0 if self.linear_discrete_head else -1]
        self.logit_nets = nn.ModuleList(nn.Linear(logits_input, size) for size in layout.branches)

        if self.ortho_init:
            self.apply(partial(self.init_weights, gain=np.sqrt(2)))
            self.init_weights(self.value_net, gain=1)
        for head in filter(None, [self.mean_net, *self.logit_nets]):
            self.init_weights(head, gain=0.01)
        favour_first_choices(self.logit_nets, self.first_choice_logit, self.action_space)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = (
            "critic_extractor_class",
            "critic_extractor_kwargs",
            "share_features_extractor",
            "log_std_bounds",
            "dead_zone",
            "first_choice_logit",
            "linear_discrete_head",
            "auxiliary_value",
            "dead_reckoning",
        )
        parameters = super()._get_constructor_parameters() | {name: getattr(self, name) for name in own}
        if self.share_features_extractor:
            del parameters["critic_extractor_class"], parameters["critic_extractor_kwargs"]
        return parameters | {"squash_output": self.squash_output}

    @property
    def window(self) -> int:
        return max(self.actor_memory.window, self.critic_memory.window)

    @property
    def previous_action_size(self) -> int:
        return self.action_codec.n_features + (0 if self._reckon is None else self._reckon.n_features)

    @property
    def std(self) -> Tensor:
        return self.log_std.detach().clamp(*self.log_std_bounds).exp()

    def _tokens(self, frames: Frames, previous_actions: Tensor, for_critic: bool) -> Tensor:
        extractor = self.vf_features_extractor if for_critic else self.pi_features_extractor
        features = encode(extractor, frames, self.observation_space, self.normalize_images)
        return (self.critic_memory if for_critic else self.actor_memory).tokenize(features, previous_actions)

    def _actor_heads(self, context: Tensor, masks: Tensor | None) -> tuple[HybridDistribution, Tensor]:
        """The action distribution, and the MLP's output."""
        with _full_precision(context):
            context = context.float()
            latent = self.actor_mlp(context)
            mean = latent[:, :0] if self.mean_net is None else self.mean_net(latent)
            logits = [head(context if self.linear_discrete_head else latent) for head in self.logit_nets]
        logits = masked_logits(logits, masks)
        return HybridDistribution(mean, self.log_std.clamp(*self.log_std_bounds), logits, self.squash_output), latent

    def _values(self, context: Tensor) -> Tensor:
        with _full_precision(context):
            return self.value_net(self.critic_mlp(context.float()))

    def compile_networks(self) -> None:
        """Put the ResNets and transformers through ``torch.compile``, in place."""
        for module in self.modules():
            if isinstance(module, CoordConvResNet | SpatialTransformer | TemporalTransformer):
                module.compile(dynamic=True)

    def initial_state(self, n_agents: int) -> AgentState:
        sizes = 1, self.previous_action_size, self.actor_memory.state_size, self.critic_memory.state_size
        return AgentState(*(th.zeros(n_agents, size, device=self.device) for size in sizes))

    def step_actor(self, frames: Frames, state: AgentState) -> tuple[HybridDistribution, Tensor, AgentState]:
        """The action distribution, the context that it came from, and ``state`` with the actor's part moved on."""
        tokens = self._tokens(frames, state.previous_action, for_critic=False)
        context, actor_state = self.actor_memory.step(tokens, state.actor, state.started)
        return (
            self._actor_heads(context, action_masks(frames))[0],
            context,
            state._replace(actor=actor_state),
        )

    def step_critic(self, frames: Frames, state: AgentState) -> tuple[Tensor, AgentState]:
        tokens = self._tokens(frames, state.previous_action, for_critic=True)
        context, critic_state = self.critic_memory.step(tokens, state.critic, state.started)
        return self._values(context), state._replace(critic=critic_state)

    def after_action(self, state: AgentState, actions: Tensor) -> AgentState:
        features = self.action_codec.features(actions)
        if self._reckon is not None:
            velocities = state.previous_action[:, self.action_codec.n_features :]
            features = th.cat([features, self._reckon(velocities, features)], dim=1)
        return state._replace(started=th.ones_like(state.started), previous_action=features)

    def step(self, frames: Frames, state: AgentState) -> tuple[HybridDistribution, Tensor, AgentState]:
        """The action distribution and the values for one decision. Finish the new state with :meth:`after_action`."""
        if self.share_features_extractor:
            distribution, context, state = self.step_actor(frames, state)
            return distribution, self._values(context), state._replace(critic=state.actor)
        (distribution, _, actor_state), (values, critic_state) = self.critic_thread.both(
            partial(self.step_actor, frames, state), partial(self.step_critic, frames, state)
        )
        return distribution, values, actor_state._replace(critic=critic_state.critic)

    def replay(self, history: History) -> tuple[HybridDistribution, Tensor, Tensor | None]:
        """The action distributions, the values and any auxiliary values of stored decisions."""
        frames, previous_actions, windows, sequences = history

        def recall(for_critic: bool) -> Tensor:
            memory = self.critic_memory if for_critic else self.actor_memory
            tokens = self._tokens(frames, previous_actions, for_critic)
            if sequences is None:
                return memory.replay(tokens, windows)
            assert isinstance(memory, GRUMemory)
            state = sequences.critic if for_critic else sequences.actor
            contexts = memory.unroll(tokens.unflatten(0, sequences.started.shape[:2]), state, sequences.started)
            return contexts.flatten(0, 1).index_select(0, windows[:, -1])

        def decide(context: Tensor) -> tuple[HybridDistribution, Tensor | None]:
            masks = action_masks(frames)
            distribution, latent = self._actor_heads(context, None if masks is None else masks[windows[:, -1]])
            return distribution, None if self.auxiliary_value_net is None else self.auxiliary_value_net(latent).float()

        if self.share_features_extractor:
            context = recall(False)
            (distribution, auxiliary_values), values = decide(context), self._values(context)
        else:
            (distribution, auxiliary_values), values = self.critic_thread.both(
                lambda: decide(recall(False)), lambda: self._values(recall(True))
            )
        return distribution, values, auxiliary_values

    def rebuild_state(self, history: History, state: AgentState) -> AgentState:
        """``state`` with its remembered frames encoded anew, as an update's replay will see them."""
        frames, previous_actions, windows, _ = history

        def rebuild(for_critic: bool) -> Tensor:
            memory, old = (self.critic_memory, state.critic) if for_critic else (self.actor_memory, state.actor)
            return memory.rebuild_state(self._tokens(frames, previous_actions, for_critic), windows, old)

        actor, critic = self.critic_thread.both(partial(rebuild, False), partial(rebuild, True))
        return state._replace(actor=actor, critic=critic)

    @property
    def memory_size(self) -> int:
        """Length of the one vector that holds all that an agent's actor remembers."""
        return 1 + self.previous_action_size + self.actor_memory.state_size

    @property
    def needs_state(self) -> bool:
        return self.actor_memory.state_size > 0 or self._reckon is not None

    def act(self, frames: Frames, memory: Tensor, deterministic: bool) -> tuple[Tensor, Tensor]:
        distribution, _, state = self.step_actor(frames, self.state_from(memory))
        actions = distribution.get_actions(deterministic)
        return actions, self.memory_from(self.after_action(state, actions))

    def state_from(self, memory: Tensor) -> AgentState:
        split = 1 + self.previous_action_size
        return AgentState(memory[:, :1], memory[:, 1:split], memory[:, split:], memory[:, :0])

    def memory_from(self, state: AgentState) -> Tensor:
        # Unity can't join an empty tensor.
        return th.cat([state.started, state.previous_action] + [state.actor] * (self.actor_memory.state_size > 0), 1)

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values, _ = self.step(obs, self.initial_state(count_frames(obs)))
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values, _ = self.step(obs, self.initial_state(count_frames(obs)))
        return values, distribution.log_prob(actions.reshape(len(values), -1)), distribution.entropy()

    def get_distribution(self, obs: Any) -> HybridDistribution:  # type: ignore[override]
        return self.step_actor(obs, self.initial_state(count_frames(obs)))[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self.step_critic(obs, self.initial_state(count_frames(obs)))[0]


def _full_precision(like: Tensor) -> th.autocast:
    """PPO's ratio is too sensitive for bfloat16 in the heads."""
    return th.autocast(like.device.type, enabled=False)
