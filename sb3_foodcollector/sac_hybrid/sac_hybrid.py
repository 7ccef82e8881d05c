import math
import pickle
from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3 import SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, RolloutReturn, Schedule
from stable_baselines3.common.utils import get_parameters_by_name, polyak_update, update_learning_rate
from torch import Tensor

from sb3_foodcollector.common.episode_logging import record_episode_statistics
from sb3_foodcollector.common.frames import action_masks, to_frames
from sb3_foodcollector.common.saving import ModelFile, SelfDescribingModel
from sb3_foodcollector.common.schedules import warmup_cosine
from sb3_foodcollector.sac_hybrid.policies import MAX_STEPS, CnnPolicy, HybridSACPolicy, MlpPolicy, MultiInputPolicy
from sb3_foodcollector.sac_hybrid.replay_buffer import ChunkReplayBuffer, Chunks
from sb3_foodcollector.sac_hybrid.temperatures import Temperatures
from sb3_foodcollector.spaces import ActionLayout
from sb3_foodcollector.validation import check_count, check_names, check_number, option_names

MAX_BATCH_SIZE = 2**20
_DISCRETE_ENTROPY_SHARE = 0.2  # As in ML-Agents.
_UNSUPPORTED = ("use_sde", "action_noise", "replay_buffer_class", "replay_buffer_kwargs")


class HybridSAC(SelfDescribingModel, SAC):
    """SAC for continuous, discrete and hybrid actions, with one-step or transformer critics.

    With continuous actions and one-step critics, an update is stock SAC's. ``policy_kwargs`` go to
    :class:`~sb3_foodcollector.sac_hybrid.policies.HybridSACPolicy`.

    :param policy: ``"MlpPolicy"``, ``"CnnPolicy"``, ``"MultiInputPolicy"`` or a class.
    :param env: An env or its id.
    :param ent_coef: The continuous part's temperature: a number, ``"auto"``, or ``"auto_"`` and an initial value.
    :param target_entropy: What a learned one aims at. ``"auto"`` is minus the number of axes.
    :param discrete_ent_coef: The discrete part's temperature.
    :param discrete_target_entropy: ``"auto"`` is a fifth of the most that the branches can have.
    :param warmup_steps: Updates over which the learning rate rises from 0.
    :param min_learning_rate: The rate follows a cosine down to this by the end of ``learn``. None leaves it as it is.
    :param kwargs: As for SB3's ``SAC``, except for gSDE, action noise and other replay buffers.
    """

    algorithm_name = "sac_hybrid"
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": MlpPolicy,
        "CnnPolicy": CnnPolicy,
        "MultiInputPolicy": MultiInputPolicy,
    }
    policy: HybridSACPolicy  # type: ignore[assignment]
    replay_buffer: ChunkReplayBuffer

    def __init__(
        self,
        policy: str | type[HybridSACPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 1e-3,
        *,
        ent_coef: str | float = "auto_0.1",
        target_entropy: str | float = "auto",
        discrete_ent_coef: str | float = "auto_0.1",
        discrete_target_entropy: str | float = "auto",
        target_update_interval: int = 1,
        warmup_steps: int = 0,
        min_learning_rate: float | None = None,
        _init_setup_model: bool = True,
        **kwargs: Any,
    ) -> None:
        check_names(kwargs, option_names(type(self)), type(self).__name__)
        # SAC's own constructor would refuse discrete action spaces, and adds only the attributes below.
        OffPolicyAlgorithm.__init__(
            self,
            policy,
            env,
            learning_rate,
            supported_action_spaces=(spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary),
            support_multi_env=True,
            sde_support=False,
            **kwargs,
        )
        self.ent_coef, self.target_entropy = ent_coef, target_entropy
        self.discrete_ent_coef, self.discrete_target_entropy = discrete_ent_coef, discrete_target_entropy
        self.target_update_interval = target_update_interval
        self.warmup_steps, self.min_learning_rate = warmup_steps, min_learning_rate
        if _init_setup_model:
            self._setup_model()

    def _setup_model(self) -> None:
        self._check_options()
        self.replay_buffer = ChunkReplayBuffer(
            self.buffer_size,
            self.observation_space,
            self.action_space,
            self.device,
            self.n_envs,
            history_length=self.policy_kwargs.get("previous_actions", 0),
        )
        if self.env is not None:  # A model that only plays may have been trained on a larger machine.
            self.replay_buffer.check_fits_memory()
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        self._convert_train_freq()
        check_count("train_freq", self.train_freq.frequency, 1)  # type: ignore[union-attr]
        self.policy = self.policy_class(  # type: ignore[assignment]
            self.observation_space, self.action_space, self.lr_schedule, **self.policy_kwargs
        ).to(self.device)
        self._create_aliases()
        self.batch_norm_stats = get_parameters_by_name(self.critic, ["running_"])
        self.batch_norm_stats_target = get_parameters_by_name(self.critic_target, ["running_"])
        settings = {"ent_coef": self.ent_coef, "discrete_ent_coef": self.discrete_ent_coef}
        self.temperatures = Temperatures(settings, self._target_entropies()).to(self.device)
        self.ent_coef_optimizer: th.optim.Adam = th.optim.Adam(self.temperatures.parameters(), self.lr_schedule(1))
        self._last_logged: tuple[int, int] | None = None

    def _check_options(self) -> None:
        for name in _UNSUPPORTED:
            if getattr(self, name):
                raise ValueError(f"HybridSAC has its own exploration and replay buffer, and takes no {name}. Drop it.")
        check_names(self.policy_kwargs, option_names(self.policy_class), "policy_kwargs")
        check_count("previous_actions", self.policy_kwargs.get("previous_actions", 0), 0, MAX_STEPS)
        check_count("batch_size", self.batch_size, 1, MAX_BATCH_SIZE)
        check_count("n_steps", self.n_steps, 1, MAX_STEPS)
        for name, low in (("target_update_interval", 1), ("warmup_steps", 0), ("gradient_steps", -1)):
            check_count(name, getattr(self, name), low)
        check_number("buffer_size", self.buffer_size, 1, 1e15)
        self.buffer_size = int(self.buffer_size)  # A YAML's 1e6 is a float.
        check_number("learning_starts", self.learning_starts, 0)
        for name in ("gamma", "tau"):
            check_number(name, getattr(self, name), 0, 1)
        for name in ("learning_rate", "min_learning_rate"):
            if getattr(self, name) is not None and not callable(getattr(self, name)):
                check_number(name, getattr(self, name), 0)

    def _target_entropies(self) -> list[float]:
        layout = ActionLayout.of(self.action_space)
        most_discrete = math.log(math.prod(layout.branches))
        continuous = -layout.continuous if self.target_entropy == "auto" else self.target_entropy
        discrete = self.discrete_target_entropy
        if discrete == "auto":
            discrete = _DISCRETE_ENTROPY_SHARE * most_discrete
        # A temperature would grow for ever toward an entropy that no policy has.
        check_number("target_entropy, unless it is 'auto',", continuous, -1e6, layout.continuous * math.log(2))
        check_number("discrete_target_entropy, unless it is 'auto',", discrete, 0, most_discrete or math.inf)
        return [float(continuous), float(discrete) if layout.branches else 0.0]

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "batch_norm_stats", "batch_norm_stats_target", "_last_logged"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "actor.optimizer", "critic.optimizer", "temperatures", "ent_coef_optimizer"], []

    def load_replay_buffer(self, path: ModelFile, truncate_last_traj: bool = True) -> None:
        """As in SB3, but a buffer that doesn't fit this model is refused. The buffer keeps its own size."""
        own = self.replay_buffer
        try:
            super().load_replay_buffer(path)
        except FileNotFoundError:
            raise FileNotFoundError(f"There is no replay buffer at '{path}'.") from None
        except (pickle.UnpicklingError, EOFError) as error:
            raise ValueError(f"The replay buffer in '{path}' is cut off or damaged ({error}).") from error
        for name in ("__class__", "observation_space", "action_space", "n_envs", "history_length"):
            if (found := getattr(self.replay_buffer, name)) != getattr(own, name):
                self.replay_buffer = own
                raise ValueError(
                    f"The replay buffer in '{path}' has {name} {found}, and this model needs {getattr(own, name)}."
                )
        self.replay_buffer.truncate_episodes()  # The env is not where the buffer left it, whatever the caller says.

    def _setup_learn(
        self, total_timesteps: int, callback: Any = None, reset_num_timesteps: bool = True, *args: Any, **kwargs: Any
    ) -> tuple[int, BaseCallback]:
        if reset_num_timesteps or self._last_obs is None:  # SB3 is about to reset the env.
            self.replay_buffer.truncate_episodes()
        self.optimize_memory_usage = False  # Frames are stored once in any case.
        return super()._setup_learn(total_timesteps, callback, reset_num_timesteps, *args, **kwargs)

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> RolloutReturn:
        rollout = super().collect_rollouts(*args, **kwargs)
        if not rollout.continue_training:  # SB3 has dropped the last step, so a later learn() can't follow on.
            self._last_obs = None
        return rollout

    def _store_transition(self, *args: Any, **kwargs: Any) -> None:
        super()._store_transition(*args, **kwargs)
        if self._vec_normalize_env is None:  # In a model file, this is the only sign of a VecNormalize.
            self._last_original_obs = None

    @th.no_grad()
    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The actions for the env, and the same in the critic's form for the buffer."""
        frames = to_frames(self._last_obs, self.observation_space, self.device)
        distribution = self.policy.distribution(frames, self.replay_buffer.current_history())
        self._check_finite(
            sum(part.sum() for part in (distribution.gaussian.mean, *distribution.logits)), "policy's output"
        )
        samples = distribution.sample()
        if self.num_timesteps < learning_starts:  # Choices stay the untrained actor's, which obeys masks.
            axes = samples[:, : self.policy.action_codec.layout.continuous]
            axes.uniform_(-1, 1).atanh_()
        return self.policy.action_codec.to_env(samples), self.policy.actor.action_features(samples).cpu().numpy()

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        if self.replay_buffer.n_added < self.learning_starts:  # As when a run goes on without its buffer.
            return
        self.policy.set_training_mode(True)
        logs = []
        for _ in range(gradient_steps):
            self._schedule_learning_rate()
            length = np.random.randint(self.policy.chunk_length) + 1
            rows = self.replay_buffer.draw(batch_size)
            logs.append(
                self.update(self.replay_buffer.chunks(rows, length, self.gamma, self.n_steps, self._vec_normalize_env))
            )
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/learning_rate", self.actor.optimizer.param_groups[0]["lr"])
        for name in logs[0]:
            self.logger.record(f"train/{name}", sum(log[name] for log in logs) / len(logs))

    def _schedule_learning_rate(self) -> None:
        progress = max(self._current_progress_remaining, 0.0)
        floor = None if self.min_learning_rate is None else min(self.min_learning_rate, self.lr_schedule(1.0))
        warmup = (self._n_updates + 1) / max(self.warmup_steps, 1)
        rate = warmup_cosine(self.lr_schedule(progress), floor, warmup, 1 - progress)
        for optimizer in (self.actor.optimizer, self.critic.optimizer, self.ent_coef_optimizer):
            update_learning_rate(optimizer, rate)

    def update(self, chunks: Chunks) -> dict[str, float]:
        """One step for the critics, the actor, the temperatures and the targets. Returns figures to log."""
        policy, actor, critic = self.policy, self.policy.actor, self.policy.critic
        temperatures = self.temperatures()
        states = policy.encode(critic.features_extractor, chunks.starts)
        is_shared = policy.share_features_extractor
        actor_states = states.detach() if is_shared else policy.encode(actor.features_extractor, chunks.starts)
        proposal = actor.propose(actor_states, action_masks(chunks.starts.frames))

        errors = (critic(states, chunks.actions) - self.targets(chunks)) * chunks.exists
        critic_loss = 0.5 * errors.square().sum() / chunks.exists.sum()
        self._descend(critic.optimizer, critic_loss, "critic's loss")

        with th.no_grad():
            states = actor_states if is_shared else policy.encode(critic.features_extractor, chunks.starts)
        values = critic.lowest(states, proposal.actions)
        actor_loss = -(values + proposal.entropies @ temperatures).mean()
        self._descend(actor.optimizer, actor_loss, "actor's loss")
        self._descend(self.ent_coef_optimizer, self.temperatures.loss(proposal.entropies), "temperatures' loss")

        self._n_updates += 1
        if self._n_updates % self.target_update_interval == 0:
            polyak_update(critic.parameters(), self.critic_target.parameters(), self.tau)
            polyak_update(self.batch_norm_stats, self.batch_norm_stats_target, 1.0)
        names = "critic_loss", "actor_loss", "value", "entropy", "discrete_entropy", "ent_coef", "discrete_ent_coef"
        figures = [critic_loss, actor_loss, values.mean(), *proposal.entropies.mean(dim=0), *temperatures]
        return dict(zip(names, th.stack(figures).tolist(), strict=True))

    @th.no_grad()
    def targets(self, chunks: Chunks) -> Tensor:
        """For every prefix, its rewards and then the soft value of the state that it leads to."""
        policy, actor, target = self.policy, self.policy.actor, self.policy.critic_target
        proposal = actor.propose(policy.encode(actor.features_extractor, chunks.ends), action_masks(chunks.ends.frames))
        values = target.lowest(policy.encode(target.features_extractor, chunks.ends), proposal.actions)
        soft_values = values + proposal.entropies @ self.temperatures()
        return chunks.returns + chunks.discounts * soft_values.reshape(chunks.returns.shape)

    def _descend(self, optimizer: th.optim.Optimizer, loss: Tensor, name: str) -> None:
        self._check_finite(loss, name)
        optimizer.zero_grad()
        # Naming the inputs spares the actor's loss the gradients of the critics' weights.
        loss.backward(
            inputs=[each for group in optimizer.param_groups for each in group["params"] if each.requires_grad]
        )
        optimizer.step()

    def _check_finite(self, value: Any, name: str) -> None:
        if not math.isfinite(value.item()):
            raise FloatingPointError(
                f"The {name} is not finite at step {self.num_timesteps:,}, so training has stopped. Look for NaN or "
                "infinity in the observations and rewards with SB3's VecCheckNan, or lower the learning rate."
            )

    def dump_logs(self) -> None:
        # SB3 asks for every few episodes, and the agents of a scene all end theirs in one step.
        if self._last_logged != (now := (self.num_timesteps, self._n_updates)):
            self._last_logged = now
            record_episode_statistics(self)
            super().dump_logs()
