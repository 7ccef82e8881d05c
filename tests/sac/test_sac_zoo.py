"""The zoo's own commands with ``--algo sac_hybrid``."""

import runpy
import signal
import sys
import sysconfig
from pathlib import Path

import optuna
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sb3_foodcollector import HybridSAC, load_model
from sb3_foodcollector.cli import main
from sb3_foodcollector.zoo.hyperparameters import FOLDER

SMALL = ["--eval-freq", -1, "-params", "n_envs:3", "learning_starts:12", "batch_size:8", "buffer_size:200"]
SHORT_EPISODES = ["--env-kwargs", "episode_length:10"]


@pytest.fixture
def zoo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, *arguments, env="FoodCollector-v0"):
        monkeypatch.setattr(sys, "argv", [command, "--algo", "sac_hybrid", "--env", env, *map(str, arguments)])
        monkeypatch.delitem(sys.modules, f"rl_zoo3.{command}", raising=False)
        runpy.run_module(f"rl_zoo3.{command}", run_name="__main__")

    return run


def model_path(run=1, env="FoodCollector-v0"):
    return Path(f"logs/sac_hybrid/{env}_{run}/{env}.zip")


def buffer_path(run=1):
    return model_path(run).with_name("replay_buffer.pkl")


def after_each_update(monkeypatch, action):
    train = HybridSAC.train
    monkeypatch.setattr(HybridSAC, "train", lambda model, **options: (train(model, **options), action(model)))


def test_train_enjoy_and_evaluate(zoo, capsys):
    zoo("train", "-n", 60, "-tb", "tb", *SHORT_EPISODES, *SMALL)
    (events,) = Path("tb").rglob("events.*")
    tags = EventAccumulator(str(events)).Reload().Tags()["scalars"]
    assert {"train/discrete_ent_coef", "train/critic_loss", "rollout/ep_food_mean"} <= set(tags)
    assert not buffer_path().exists()
    zoo("enjoy", "-f", "logs", "-n", 12, "--no-render")
    assert main(["evaluate", str(model_path()), "--json", "--episodes", "1"]) == 0
    output = capsys.readouterr().out
    assert "Episode Reward" in output
    assert "J_mean" in output


def test_a_stopped_run_goes_on_with_its_buffer(zoo, monkeypatch, capsys):
    after_each_update(monkeypatch, lambda model: model.num_timesteps == 30 and signal.raise_signal(signal.SIGINT))
    zoo("train", "-n", 63, *SMALL, "train_freq:2")
    zoo("train", "-i", model_path(), "--eval-freq", -1, "--save-replay-buffer")
    assert "The replay buffer has 30 steps" in capsys.readouterr().out
    resumed = load_model(model_path(2))
    resumed.load_replay_buffer(buffer_path(2))
    assert (resumed.num_timesteps, resumed._n_updates, resumed.replay_buffer.size()) == (63, 3 + 5, 60)

    buffer_path().unlink()
    zoo("train", "-i", model_path(), "--eval-freq", -1)
    assert "The buffer starts empty" in capsys.readouterr().out
    assert load_model(model_path(3))._n_updates == 3 + 4


def test_the_buffer_is_on_disk_during_a_run_and_goes_when_it_is_done(zoo, monkeypatch):
    monkeypatch.setattr("sb3_foodcollector.zoo.safety.CHECKPOINT_SECONDS", 0)
    on_disk = []
    after_each_update(monkeypatch, lambda model: on_disk.append(model_path().exists() and buffer_path().exists()))
    zoo("train", "-n", 24, *SMALL, "train_freq:2")
    assert on_disk == [True, True]
    assert not buffer_path().exists()


def test_another_number_of_agents_keeps_the_steps_for_an_update_and_the_length_of_a_return(zoo):
    zoo("train", "-n", 6, "--env-kwargs", "n_arenas:1", "--eval-freq", -1, "-params", "n_envs:12", "buffer_size:99")
    zoo("train", "-n", 6, "--eval-freq", -1, "-params", "n_envs:12", "buffer_size:99")
    scaled, planned = load_model(model_path(1)), load_model(model_path(2))
    assert (scaled.train_freq.frequency, scaled.n_steps) == (4 * planned.train_freq.frequency, planned.n_steps)


def test_tuning_keeps_the_network_and_its_best_trial_can_be_trained(zoo):
    study = ["--storage", "sqlite:///tuning.db", "--study-name", "demo", *SHORT_EPISODES]
    zoo("train", "-n", 24, "-optimize", "--n-trials", 2, "--n-evaluations", 1, "--no-optim-plots", *study, *SMALL)
    best = optuna.load_study(study_name="demo", storage="sqlite:///tuning.db").best_trial.params
    zoo("train", "-n", 24, *study, "--trial-id", -1, *SMALL)
    model = load_model(model_path(2))
    assert (model.tau, model.policy.previous_actions) == (best["tau"], best["previous_actions"])
    assert model.policy.share_features_extractor


@pytest.mark.parametrize("preset", sorted(path.stem for path in (FOLDER / "presets").glob("sac-*.yml")))
def test_a_preset_learns_and_exports(zoo, preset):
    zoo("train", "--conf-file", preset, "-n", 18, *SMALL, "train_freq:2")
    model = load_model(model_path())
    assert model._n_updates > 0
    assert (model.policy.chunk_length > 1) == ("transformer" in preset)
    assert main(["export", str(model_path()), "model.onnx"]) == 0


@pytest.mark.parametrize(("scene", "behavior"), [("reach", None), ("cards", None), ("medley", "Striker")])
def test_a_unity_scene_trains_and_exports(zoo, scene, behavior):
    player = Path(sysconfig.get_path("scripts"), "sb3-foodcollector-player")
    options = [
        "--env-kwargs",
        f"file_name:{str(player)!r}",
        f"player_args:['--scene', {scene!r}]",
        f"behavior:{behavior!r}",
    ]
    zoo("train", "-n", 60, *options, *SMALL, env="UnityScene-v0")
    path = model_path(env="UnityScene-v0")
    assert load_model(path)._n_updates > 0
    assert main(["export", str(path), "model.onnx"]) == 0
