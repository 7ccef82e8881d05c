"""The episode figures that SB3 does not log."""

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback


class EpisodeStatisticsCallback(BaseCallback):
    """Logs the spread of recent returns, the env's own episode totals, and statistics that a back end has gathered."""

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        record_episode_statistics(self.model)


def record_episode_statistics(model: BaseAlgorithm) -> None:
    if episodes := model.ep_info_buffer:
        returns = np.array([episode["r"] for episode in episodes], float)
        for name, value in (("min", returns.min()), ("max", returns.max()), ("std", returns.std())):
            model.logger.record(f"rollout/ep_rew_{name}", value)
        for name, value in episodes[-1].items():
            if name not in ("r", "l", "t") and isinstance(value, int | float):
                model.logger.record(
                    f"rollout/ep_{name}_mean", np.mean([each[name] for each in episodes if name in each])
                )
    if model.env is not None and model.env.has_attr("drain_statistics"):
        for name, value in model.env.env_method("drain_statistics", indices=0)[0].items():
            model.logger.record(name, value, exclude=("stdout", "log"))  # SB3's table can't take long names.
