"""What ``-i MODEL.zip`` means for our algorithms: the same run goes on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rl_zoo3.utils import get_saved_hyperparams

from sb3_foodcollector.common.saving import read_model_data
from sb3_foodcollector.sac_hybrid import HybridSAC
from sb3_foodcollector.zoo.hyperparameters import merged

NETWORK_KEYS = {"policy", "policy_kwargs"}
BUFFER_FILE = "replay_buffer.pkl"


def restore_replay_buffer(model: HybridSAC, path: Path) -> None:
    """Give a resumed run its buffer. Without one that fits, the run can still go on."""
    try:
        model.load_replay_buffer(path)
    except (FileNotFoundError, ValueError) as error:
        print(f"{error} The buffer starts empty, and updates wait for {model.learning_starts:,} steps.")
    else:
        print(f"The replay buffer has {model.replay_buffer.size():,} steps from {path}")


@dataclass(frozen=True)
class SavedRun:
    """A run as one of its model files, and the zoo's folder around it if there is one, describe it."""

    steps_done: int
    steps_planned: int
    config: dict[str, Any]

    @classmethod
    def read(cls, model_path: str, env_name: str) -> SavedRun:
        data = read_model_data(model_path)
        config, _ = get_saved_hyperparams(str(Path(model_path).parent / env_name))
        config.pop("normalize_kwargs", None)
        config.pop("fine_tune", None)
        config.setdefault("policy", "MlpPolicy")  # The zoo wants the key. The model file has the real class.
        config.setdefault("n_envs", data["n_envs"])
        config.setdefault("env_kwargs", data.get("env_settings") or {})
        config["n_timesteps"] = data["_total_timesteps"]
        return cls(data["num_timesteps"], int(data["_total_timesteps"]), dict(config))

    def check_network_is_kept(self, overrides: dict[str, Any]) -> None:
        """The command that began the run may be given again, with its options for the network. Others may not."""
        for name in NETWORK_KEYS & overrides.keys():
            if merged(self.config, overrides)[name] != self.config.get(name):
                raise ValueError(f"{name} cannot change with -i, because the saved weights fix the network. Drop it.")

    def steps_to_go(self, asked: int) -> int:
        """An unfinished run is finished. Any other ``-n`` than the run's own is a number of further steps."""
        if self.steps_done < self.steps_planned and asked in (0, self.steps_planned):
            return self.steps_planned - self.steps_done
        if asked == 0:
            raise ValueError(
                f"That run has done all of its {self.steps_planned:,} steps. Give -n for the number of further steps, "
                "or -params fine_tune:True to start a new schedule from its weights."
            )
        return asked
