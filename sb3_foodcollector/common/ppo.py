"""The one PPO: a collector and an update for policies with memory."""

import math
from collections import defaultdict
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
import torch as th
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import explained_variance, update_learning_rate
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from sb3_foodcollector.common.cuda_graph import RecordedDecision
from sb3_foodcollector.common.doctor import Doctor, UpdateReport
from sb3_foodcollector.common.episode_logging import record_episode_statistics
from sb3_foodcollector.common.frames import Frames, to_frames
from sb3_foodcollector.common.policies import AgentState, MemoryPolicy
from sb3_foodcollector.common.ppo_loss import PPOLoss
from sb3_foodcollector.common.rollout_buffer import WindowRolloutBuffer
from sb3_foodcollector.common.saving import SelfDescribingModel
from sb3_foodcollector.common.schedules import warmup_cosine
from sb3_foodcollector.validation import (
    check_choice,
    check_count,
    check_fits_memory,
    check_flag,
    check_names,
    check_number,
    option_names,
)

_BYTES_PER_STEP = 64  # A floor: a step's numbers, without its frame.
_FIRST_ROLLOUT_SHARE = 0.25


class MemoryPPO(SelfDescribingModel, PPO):
    """SB3's PPO for a :class:`MemoryPolicy`. With the options below at their defaults, an update is stock PPO's.

    :param warmup_steps: Optimiser steps over which the learning rate rises from 0.
    :param min_learning_rate: After the warm-up, the rate follows a cosine down to this. None leaves it as it is.
    :param decay_timesteps: Env steps at which the cosine ends. By default, the end of ``learn``.
    :param max_log_ratio: Clamp the log of the probability ratio to plus or minus this.
    :param growth_timesteps: Rollouts and minibatches start at a quarter of ``n_steps`` and ``batch_size``, and grow to
        them over this many env steps. Small updates learn soonest, and large ones cost the least per step.
    :param minibatch_by: ``"step"`` shuffles all steps. ``"agent"`` keeps each agent's together, which is up to
        ``window`` times cheaper because each frame is then encoded once in an epoch.
    :param forget_probability: The chance that an agent's memory is cleared after a step, as at an episode's start.
        A little of this teaches the policy to play for callers that never pass ``state`` to ``predict``.
    :param parallel_critic: On a CPU, give the actor and a separate critic one thread each instead of splitting every
        operation over all threads. For small networks it is as fast, and gives the results of a run on one thread.
    :param mixed_precision: While training, run the encoders and memories in bfloat16. Weights and heads stay float32.
    :param torch_compile: While training, run the ResNets and transformers through ``torch.compile``.
    :param cuda_graph: On a GPU, record the kernels of one decision and replay them for every later one.
    :param kwargs: As for SB3's ``PPO``.
    """

    policy: MemoryPolicy
    rollout_buffer: WindowRolloutBuffer  # type: ignore[assignment]

    def __init__(
        self,
        policy: str | type[MemoryPolicy],
        env: GymEnv | str,
        warmup_steps: int = 0,
        min_learning_rate: float | None = None,
        decay_timesteps: int | None = None,
        max_log_ratio: float | None = None,
        minibatch_by: str = "step",
        forget_probability: float = 0.0,
        parallel_critic: bool = False,
        mixed_precision: bool = False,
        torch_compile: bool = False,
        growth_timesteps: float = 0,
        cuda_graph: bool = False,
        **kwargs: Any,
    ) -> None:
        check_names(set(kwargs) - {"_init_setup_model"}, option_names(type(self)), type(self).__name__)
        self.warmup_steps = warmup_steps
        self.min_learning_rate = min_learning_rate
        self.decay_timesteps = decay_timesteps
        self.max_log_ratio = max_log_ratio
        self.growth_timesteps = growth_timesteps
        self.minibatch_by = minibatch_by
        self.forget_probability = forget_probability
        self.parallel_critic = parallel_critic
        self.mixed_precision = mixed_precision
        self.torch_compile = torch_compile
        self.cuda_graph = cuda_graph
        self.optimizer_steps = 0
        self._warmup_end_timesteps = 0.0
        kwargs.setdefault("rollout_buffer_class", WindowRolloutBuffer)
        super().__init__(policy, env, **kwargs)

    def _setup_model(self) -> None:
        self._check_options()
        super()._setup_model()
        self._state: AgentState | None = None
        self._doctor = Doctor()
        self._recorded: RecordedDecision | None = None

    def _check_options(self) -> None:
        for name in ("n_steps", "batch_size", "n_epochs"):
            check_count(name, getattr(self, name), 1)
        check_count("warmup_steps", self.warmup_steps, 0)
        for name in ("gamma", "gae_lambda", "forget_probability"):
            check_number(name, getattr(self, name), 0, 1)
        for name in ("ent_coef", "vf_coef", "max_grad_norm", "growth_timesteps"):
            check_number(name, getattr(self, name), 0)
        for name in ("learning_rate", "min_learning_rate", "decay_timesteps", "max_log_ratio", "target_kl"):
            if getattr(self, name) is not None and not callable(getattr(self, name)):
                check_number(name, getattr(self, name), 0)
        for name in ("parallel_critic", "mixed_precision", "torch_compile", "cuda_graph"):
            check_flag(name, getattr(self, name))
        check_choice("minibatch_by", self.minibatch_by, ("step", "agent"))
        rollout = f"A rollout of n_steps={self.n_steps:,} in {self.n_envs:,} envs"
        check_fits_memory(self.n_steps * self.n_envs * _BYTES_PER_STEP, rollout, "Use fewer envs or fewer steps.")

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_state", "_doctor", "_recorded", "rollout_buffer_class"]

    def learn(self, *args: Any, **kwargs: Any) -> Self:
        """As in SB3."""
        in_parallel = self.parallel_critic and self.device.type == "cpu" and not self.mixed_precision
        with self.policy.critic_thread.running() if in_parallel else nullcontext():
            return super().learn(*args, **kwargs)

    def _setup_learn(
        self, total_timesteps: int, callback: Any = None, reset_num_timesteps: bool = True, *args: Any, **kwargs: Any
    ) -> tuple[int, BaseCallback]:
        if reset_num_timesteps:
            self.optimizer_steps, self._warmup_end_timesteps = 0, 0.0
        if reset_num_timesteps or self._last_obs is None:  # SB3 is about to reset the env.
            self._state = None
        if self.torch_compile:  # Only now, so that a model that is loaded to play or to export needs no compiler.
            self.policy.compile_networks()
        self._recorded = RecordedDecision(self._sample) if self.cuda_graph and self.device.type == "cuda" else None
        return super()._setup_learn(total_timesteps, callback, reset_num_timesteps, *args, **kwargs)

    def _precision(self) -> th.autocast:
        return th.autocast(self.device.type, th.bfloat16, enabled=self.mixed_precision)

    def _frames(self, observations: Any) -> Frames:
        return to_frames(observations, self.observation_space, self.device)

    def collect_rollouts(self, env: VecEnv, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int) -> bool:
        assert isinstance(rollout_buffer, WindowRolloutBuffer)
        self.policy.set_training_mode(False)  # BatchNorm uses its running statistics, and dropout is off.
        state = self._begin_rollout(rollout_buffer)
        if self.num_timesteps < self.growth_timesteps:
            share = np.interp(self.num_timesteps, (0, self.growth_timesteps), (_FIRST_ROLLOUT_SHARE, 1))
            n_rollout_steps = max(int(n_rollout_steps * share), 1)
        callback.on_rollout_start()
        for n_steps in range(n_rollout_steps):  # noqa: B007 - callbacks read these locals, as they do in SB3
            frames = self._frames(self._last_obs)
            samples, values, log_probs, next_state = self._decide(frames, state)
            rollout_buffer.add_decision(frames, state.previous_action, state.started, samples, values, log_probs)
            actions = samples.cpu().numpy()
            clipped_actions = self.policy.action_codec.to_env(samples)
            new_obs, rewards, dones, infos = env.step(clipped_actions)
            self.num_timesteps += env.num_envs

            callback.update_locals(locals())
            go_on = callback.on_step()
            self._update_info_buffer(infos, dones)
            rewards = rewards + self.gamma * self._values_after_truncation(dones, infos, next_state)
            rollout_buffer.add_outcome(rewards, dones)
            self._last_obs, self._last_episode_starts = new_obs, dones  # type: ignore[assignment]
            self._state = state = self._forget(next_state, dones)
            if not go_on:
                return False

        with th.no_grad(), self._precision():
            values, _ = self.policy.step_critic(self._frames(new_obs), state)
        rollout_buffer.compute_returns_and_advantage(values)
        record_episode_statistics(self)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    @th.no_grad()
    def _begin_rollout(self, buffer: WindowRolloutBuffer) -> AgentState:
        history = None if self._state is None else buffer.begin_rollout()
        if history is None or self._state is None:
            buffer.forget(self.policy.window)
            return self.policy.initial_state(self.n_envs)
        with self._precision():
            return self.policy.rebuild_state(history, self._state)

    @th.no_grad()
    def _decide(self, frames: Frames, state: AgentState) -> tuple[Tensor, Tensor, Tensor, AgentState]:
        samples, values, log_probs, *parts = (self._recorded or self._sample)(frames, state)
        if not math.isfinite(log_probs.sum()):
            raise FloatingPointError(
                f"The policy's output is not finite at step {self.num_timesteps:,}, so training has stopped. "
                "Look for NaN or infinity in the observations, with SB3's VecCheckNan."
            )
        return samples, values, log_probs, AgentState(*parts)

    def _sample(self, frames: Frames, state: AgentState) -> tuple[Tensor, ...]:
        """Actions, values, log-probabilities and the parts of the next state. It must never wait for a GPU."""
        with self._precision():
            distribution, values, state = self.policy.step(frames, state)
        samples = distribution.sample()
        return samples, values, distribution.log_prob(samples), *self.policy.after_action(state, samples)

    @th.no_grad()
    def _values_after_truncation(self, dones: np.ndarray, infos: list[dict[str, Any]], state: AgentState) -> np.ndarray:
        """For each truncated episode, the value of the window that ends in its last observation. 0 for other envs."""
        values = np.zeros(self.n_envs, np.float32)
        envs = [
            env
            for env in np.flatnonzero(dones).tolist()
            if infos[env].get("TimeLimit.truncated") and "terminal_observation" in infos[env]
        ]
        if envs:
            finals = [infos[env]["terminal_observation"] for env in envs]
            stacked = (
                {key: np.stack([final[key] for final in finals]) for key in finals[0]}
                if isinstance(finals[0], dict)
                else np.stack(finals)
            )
            with self._precision():
                final_values, _ = self.policy.step_critic(
                    self._frames(stacked), AgentState(*(part[envs] for part in state))
                )
            values[envs] = final_values.flatten().cpu().numpy()
        return values

    def _forget(self, state: AgentState, dones: np.ndarray) -> AgentState:
        if self.forget_probability > 0:
            dones = dones | (np.random.random(self.n_envs) < self.forget_probability)
        return state.restarted(th.tensor(dones, device=self.device)) if dones.any() else state

    def train(self) -> None:
        self.policy.set_training_mode(True)
        statistics = {name: buffer.clone() for name, buffer in self.policy.named_buffers()}
        try:
            logs = self._run_epochs()
        except FloatingPointError:
            for name, buffer in self.policy.named_buffers():  # BatchNorm has already seen the bad batch.
                buffer.copy_(statistics[name])
            raise
        for name, values in logs.items():
            self.logger.record(f"train/{name}", float(np.mean(values)))
        self._record_training_state()
        self._examine_update(logs["approx_kl"], n_optimizer_steps=len(logs.get("grad_norm", [])))

    @property
    def _rollout_size(self) -> int:
        return self.rollout_buffer.pos * self.n_envs

    @property
    def _minibatch_size(self) -> int:
        return math.ceil(self.batch_size * self.rollout_buffer.pos / self.n_steps)

    @property
    def _minibatches_per_epoch(self) -> int:
        return math.ceil(self._rollout_size / self._minibatch_size)

    def _run_epochs(self) -> dict[str, list[float]]:
        progress = max(self._current_progress_remaining, 0.0)
        clip_range_vf = None if self.clip_range_vf is None else self.clip_range_vf(progress)  # type: ignore[operator]
        compute_loss = PPOLoss(
            self.clip_range(progress),  # type: ignore[operator]
            clip_range_vf,
            self.max_log_ratio,
            self.normalize_advantage,
            self.ent_coef,
            self.vf_coef,
        )
        self.logger.record("train/clip_range", compute_loss.clip_range)
        n_minibatches = self.n_epochs * self._minibatches_per_epoch
        logs: dict[str, list[float]] = defaultdict(list)
        for _ in range(self.n_epochs):
            self._n_updates += 1
            for batch in self.rollout_buffer.minibatches(self._minibatch_size, self.minibatch_by == "agent"):
                with self._precision():
                    outputs = self.policy.replay(batch.history)
                terms = compute_loss(*outputs, batch)
                for name, value in zip(terms, th.stack(list(terms.values())).tolist(), strict=True):
                    logs[name].append(value)
                if (
                    self.target_kl is not None
                    and logs["approx_kl"][-1] > 1.5 * self.target_kl
                    and terms["loss"].isfinite()
                ):
                    return logs
                self._schedule_learning_rate(share_of_update=len(logs["loss"]) / n_minibatches)
                logs["grad_norm"].append(self._descend(terms))
        return logs

    def _schedule_learning_rate(self, share_of_update: float) -> None:
        """Set the rate for the next optimiser step. The cosine runs from the warm-up's end, by env steps."""
        timesteps = self.num_timesteps - (1 - share_of_update) * self._rollout_size
        warmup = (self.optimizer_steps + 1) / max(self.warmup_steps, 1)
        if self.optimizer_steps < self.warmup_steps:
            self._warmup_end_timesteps = timesteps
        span = (self.decay_timesteps or self._total_timesteps) - self._warmup_end_timesteps
        decay = (timesteps - self._warmup_end_timesteps) / span if span > 0 else 1.0
        peak = self.lr_schedule(max(self._current_progress_remaining, 0.0))
        floor = None if self.min_learning_rate is None else min(self.min_learning_rate, self.lr_schedule(1.0))
        update_learning_rate(self.policy.optimizer, warmup_cosine(peak, floor, warmup, decay))

    def _descend(self, terms: dict[str, Tensor]) -> float:
        """Take one optimiser step, and return the norm that the gradient had before it was clipped."""
        self.policy.optimizer.zero_grad()
        loss = terms["loss"]
        if self.policy.share_features_extractor:
            loss.backward()
        else:
            self.policy.critic_thread.both(terms["actor_loss"].backward, terms["critic_loss"].backward)
        norm = th.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm).item()
        if not math.isfinite(loss.item() + norm):
            raise FloatingPointError(
                f"The loss ({loss.item()}) or its gradient ({norm}) is not finite at step {self.num_timesteps:,}. "
                "Training has stopped with the last finite weights. Check the rewards, or lower the learning rate."
            )
        self.policy.optimizer.step()
        self.optimizer_steps += 1
        return norm

    def _record_training_state(self) -> None:
        buffer = self.rollout_buffer
        values, returns = (each[: buffer.pos].ravel().cpu().numpy() for each in (buffer.values, buffer.returns))
        self.logger.record("train/explained_variance", explained_variance(values, returns))
        self.logger.record("train/learning_rate", self.policy.optimizer.param_groups[0]["lr"])
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        if stds := self.policy.std.tolist():
            self.logger.record("train/std", float(np.mean(stds)))
        for axis, std in enumerate(stds):
            self.logger.record(f"train/std_{axis}", std, exclude="stdout")

    def _examine_update(self, kls: list[float], n_optimizer_steps: int) -> None:
        epochs_completed = n_optimizer_steps / self._minibatches_per_epoch
        self.logger.record("train/epochs_completed", epochs_completed)
        if self.target_kl:
            self.logger.record("train/kl_over_target", kls[-1] / self.target_kl)
        lowest_log_std = min(self.policy.log_std.tolist(), default=math.inf)
        report = UpdateReport(
            timesteps=self.num_timesteps,
            first_kl=kls[0],
            mean_kl=float(np.mean(kls)),
            optimizer_steps=n_optimizer_steps,
            epochs_completed=epochs_completed,
            stopped_by_kl=n_optimizer_steps < len(kls),
            std_share=math.exp(min(lowest_log_std - self.policy.log_std_init, 0)),
            std_at_floor=lowest_log_std <= self.policy.log_std_bounds[0] < self.policy.log_std_init,
        )
        self._doctor.examine(report)
