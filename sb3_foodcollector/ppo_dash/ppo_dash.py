from typing import Any, ClassVar

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule

from sb3_foodcollector.common.frames import Frames
from sb3_foodcollector.common.memory import GRUMemory
from sb3_foodcollector.common.policies import AgentState
from sb3_foodcollector.common.ppo import MemoryPPO
from sb3_foodcollector.common.rollout_buffer import SequenceRolloutBuffer
from sb3_foodcollector.ppo_dash.normalization import RANDOM_STEPS, measure_pictures
from sb3_foodcollector.ppo_dash.policies import CnnPolicy, DashPolicy, MlpPolicy, MultiInputPolicy
from sb3_foodcollector.validation import check_count, check_number


class PPODash(MemoryPPO):
    """PPO Dash (Booth, 2019): PPO with a GRU, normalised pictures, and one epoch late in training.

    It takes the options of SB3's ``PPO`` and of :class:`~sb3_foodcollector.common.ppo.MemoryPPO`. Those named here
    have other defaults, which suit a few envs; the preset ``dash-paper`` has the paper's. ``policy_kwargs`` go to
    :class:`~sb3_foodcollector.ppo_dash.policies.DashPolicy`. The paper's other elements are in
    :mod:`sb3_foodcollector.envs.wrappers`.

    :param policy: ``"MlpPolicy"``, ``"CnnPolicy"``, ``"MultiInputPolicy"`` or a class.
    :param env: An env or its id.
    :param sequence_length: Steps through which the GRU's gradient flows, at most ``n_steps`` and ``batch_size``.
        Its state is carried further, to the episode's end.
    :param single_epoch_after: From this many env steps on, an update is one epoch. None keeps ``n_epochs``.
    :param normalization_steps: Random steps from which the pictures' statistics are taken, before the first training.
        They are not counted in ``num_timesteps``.
    """

    algorithm_name = "ppo_dash"
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": MlpPolicy,
        "CnnPolicy": CnnPolicy,
        "MultiInputPolicy": MultiInputPolicy,
    }

    def __init__(
        self,
        policy: str | type[DashPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 5e-4,
        n_steps: int = 512,
        batch_size: int = 256,
        n_epochs: int = 8,
        gamma: float = 0.98,
        gae_lambda: float = 0.9,
        *,
        ent_coef: float = 0.001,
        vf_coef: float = 0.25,
        max_log_ratio: float | None = 10.0,
        sequence_length: int = 16,
        single_epoch_after: int | None = None,
        normalization_steps: int = RANDOM_STEPS,
        **kwargs: Any,
    ) -> None:
        self.sequence_length = sequence_length
        self.single_epoch_after = single_epoch_after
        self.normalization_steps = normalization_steps
        super().__init__(
            policy,
            env,
            learning_rate=learning_rate,
            n_steps=n_steps,
            batch_size=batch_size,
            n_epochs=n_epochs,
            gamma=gamma,
            gae_lambda=gae_lambda,
            ent_coef=ent_coef,
            vf_coef=vf_coef,
            max_log_ratio=max_log_ratio,
            **kwargs,
        )

    def _check_options(self) -> None:
        super()._check_options()
        check_count("sequence_length", self.sequence_length, 1)
        check_count("normalization_steps", self.normalization_steps, 2)
        if self.single_epoch_after is not None:
            check_number("single_epoch_after", self.single_epoch_after, 0)

    def _setup_model(self) -> None:
        super()._setup_model()
        if isinstance(self.policy.actor_memory, GRUMemory):
            self.rollout_buffer = SequenceRolloutBuffer(
                self.n_steps,
                self.observation_space,
                self.action_space,
                self.device,
                self.gamma,
                self.gae_lambda,
                self.n_envs,
            )
            self.rollout_buffer.sequence_length = min(self.sequence_length, self.n_steps, self.batch_size)

    def _setup_learn(self, *args: Any, **kwargs: Any) -> tuple[int, BaseCallback]:
        if measure_pictures(self, self.normalization_steps):
            self._last_obs = None  # So that SB3 resets the env.
        return super()._setup_learn(*args, **kwargs)

    def _decide(self, frames: Frames, state: AgentState) -> Any:
        if isinstance(self.rollout_buffer, SequenceRolloutBuffer):
            self.rollout_buffer.add_memories(state.actor, state.critic)
        return super()._decide(frames, state)

    def train(self) -> None:
        n_epochs = self.n_epochs
        if self.single_epoch_after is not None and self.num_timesteps > self.single_epoch_after:
            self.n_epochs = 1
        try:
            super().train()
        finally:
            self.n_epochs = n_epochs
