from typing import Any, ClassVar

from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule

from sb3_foodcollector.common.ppo import MemoryPPO
from sb3_foodcollector.ppo_transformer.policies import CnnPolicy, MlpPolicy, MultiInputPolicy, TransformerPolicy


class PPOTransformer(MemoryPPO):
    """PPO with a transformer over each agent's last frames, a separate critic and hybrid actions.

    It takes the options of SB3's ``PPO`` and of :class:`~sb3_foodcollector.common.ppo.MemoryPPO`. Those named here
    have other defaults. ``policy_kwargs`` go to :class:`~sb3_foodcollector.ppo_transformer.policies.TransformerPolicy`.

    :param policy: ``"MlpPolicy"``, ``"CnnPolicy"``, ``"MultiInputPolicy"`` or a class.
    :param env: An env or its id.
    """

    algorithm_name = "ppo_transformer"
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": MlpPolicy,
        "CnnPolicy": CnnPolicy,
        "MultiInputPolicy": MultiInputPolicy,
    }

    def __init__(
        self,
        policy: str | type[TransformerPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 1e-3,
        n_steps: int = 256,
        batch_size: int = 256,
        n_epochs: int = 4,
        gamma: float = 0.98,
        gae_lambda: float = 0.9,
        *,
        warmup_steps: int = 20,
        min_learning_rate: float | None = 1e-5,
        max_log_ratio: float | None = 10.0,
        minibatch_by: str = "step",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            policy,
            env,
            learning_rate=learning_rate,
            n_steps=n_steps,
            batch_size=batch_size,
            n_epochs=n_epochs,
            gamma=gamma,
            gae_lambda=gae_lambda,
            warmup_steps=warmup_steps,
            min_learning_rate=min_learning_rate,
            max_log_ratio=max_log_ratio,
            minibatch_by=minibatch_by,
            **kwargs,
        )
