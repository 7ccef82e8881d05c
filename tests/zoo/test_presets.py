from pathlib import Path

import pytest

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.cli import main
from sb3_foodcollector.zoo.hyperparameters import FOLDER, find_config, read_entry

PRESETS = sorted(
    path.stem for path in (FOLDER / "presets").glob("*.yml") if path.stem.startswith(("baseline", "v", "shared"))
)
MODEL = Path("logs/ppo_transformer/FoodCollector-v0_1/FoodCollector-v0.zip")


@pytest.mark.parametrize(
    ("preset", "count"), [("v6.2", 37_761_031), ("v6.2-laser", 37_762_057), ("v6.1", 37_761_031), ("v5.1", 2_629_703)]
)
def test_parameter_counts_are_the_studys(preset, count):
    entry = read_entry(find_config("ppo_transformer", preset), "FoodCollector-v0")
    model = PPOTransformer(
        entry["policy"], FoodCollectorVecEnv(**entry["env_kwargs"]), policy_kwargs=entry["policy_kwargs"]
    )
    assert sum(parameter.numel() for parameter in model.policy.parameters()) == count


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_learns_saves_loads_and_exports(zoo, capsys, preset):
    zoo(
        "train",
        "--conf-file",
        preset,
        "-n",
        12,
        "--device",
        "cpu",
        "--eval-freq",
        -1,
        "-params",
        "n_envs:3",
        "n_steps:2",
        "batch_size:6",
        "n_epochs:1",
        "target_kl:None",
    )
    assert (f"--conf-file {preset}-compact" in capsys.readouterr().out) == (f"{preset}-compact" in PRESETS)
    assert PPOTransformer.load(MODEL).optimizer_steps == 2
    assert main(["export", str(MODEL), "model.onnx"]) == 0
    for path in (MODEL, Path("model.onnx")):
        path.unlink()  # Up to 450 MB each.
