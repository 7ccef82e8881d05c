import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest
import torch as th
from rl_zoo3 import exp_manager
from stable_baselines3.common.monitor import load_results
from stable_baselines3.common.vec_env import DummyVecEnv
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sb3_foodcollector import load_model
from sb3_foodcollector.yaml_files import read_yaml
from sb3_foodcollector.zoo.manager import Manager
from sb3_foodcollector.zoo.safety import SafetyCallback

SHORT = ("--env-kwargs", "episode_length:10")
SMALL = ("-params", "n_envs:6", "n_steps:8", "batch_size:24")
EVEN = (*SMALL, "growth_timesteps:0")


def model_path(run=1, algo="ppo_transformer", env="FoodCollector-v0"):
    return Path("logs", algo, f"{env}_{run}", f"{env}.zip")


def scalars(folder):
    events = EventAccumulator(str(folder)).Reload()
    return {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}


def test_the_command_works_as_typed_in_a_fresh_interpreter(tmp_path):
    command = [
        sys.executable,
        "-m",
        "rl_zoo3.train",
        "--algo",
        "ppo_transformer",
        "--env",
        "FoodCollector-v0",
        "-n",
        "1",
    ]
    output = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert str(model_path()) in output
    assert load_model(tmp_path / model_path()).policy.window > 1


def test_the_hook_imports_nothing_until_the_zoo_is_imported_and_survives_a_failure():
    script = (
        "import sys; assert 'sb3_foodcollector_hook' in sys.modules and 'numpy' not in sys.modules;"
        "sys.modules['sb3_foodcollector'] = None; import rl_zoo3; assert 'ppo' in rl_zoo3.ALGOS"
    )
    assert (
        "could not register"
        in subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stderr
    )


def test_other_runs_are_untouched():
    manager = exp_manager.ExperimentManager(None, "ppo", "CartPole-v1", "logs")
    assert type(manager) is exp_manager.ExperimentManager
    assert "rl_zoo3" in Path(manager.config).parts
    assert type(manager.create_envs(2, no_log=True)) is DummyVecEnv


def test_tensorboard_gets_what_the_study_logs(zoo):
    zoo("train", "-n", 240, "-tb", "tb", *SHORT, *SMALL)
    tags = scalars("tb/FoodCollector-v0/PPO_1").keys()
    episode = [
        "rew_mean",
        "rew_min",
        "rew_max",
        "rew_std",
        "food_mean",
        "poison_mean",
        "pinned_share_mean",
        "freezes_mean",
    ]
    update = ["approx_kl", "clip_fraction", "grad_norm", "entropy", "explained_variance", "learning_rate"]
    update += ["policy_gradient_loss", "value_loss", "std_0", "std_1", "std_2", "epochs_completed"]
    assert tags >= {"time/fps", *(f"rollout/ep_{name}" for name in episode), *(f"train/{name}" for name in update)}
    assert len(load_results(model_path().parent)) == 24


def test_replays_use_the_env_that_the_model_trained_in(zoo, capsys):
    Path("mine.yml").write_text(
        "default: {policy: CnnPolicy, n_envs: 3, n_steps: 8, n_timesteps: 24, env_kwargs: {laser: false}}"
    )
    zoo("train", "--conf-file", "mine.yml", *SHORT)
    zoo("enjoy", "-f", "logs", "-n", 20, "--no-render")
    output = capsys.readouterr().out
    assert output.count("Episode Length 10") == 2
    assert "alone in its arena" in output
    zoo("record_video", "-f", "logs", "-n", 5)
    (video,) = (model_path().parent / "videos").glob("*.mp4")
    assert video.stat().st_size > 1000


@pytest.mark.parametrize(
    ("algo", "small"),
    [("ppo", SMALL), ("ppo_lstm", SMALL), ("sac", ("-params", "n_envs:6", "learning_starts:60", "batch_size:8"))],
)
def test_stock_algorithms_train_all_the_agents(zoo, algo, small):
    zoo("train", "-n", 96, *SHORT, *small, algo=algo)
    model = load_model(model_path(algo=algo))
    assert (model.n_envs, model.num_timesteps) == (6, 96)
    assert model._n_updates > 0


def test_frequencies_follow_the_real_number_of_agents_and_evaluation_has_other_whole_arenas(zoo, monkeypatch):
    first_views, create_envs = [], Manager.create_envs

    def look(manager, *arguments, **options):
        env = create_envs(manager, *arguments, **options)
        first_views.append(env.unwrapped.group.reset(None)[:10].copy())
        return env

    monkeypatch.setattr(Manager, "create_envs", look)
    zoo("train", "-n", 160, "--eval-freq", 80, "--save-freq", 160, *SMALL, *SHORT, "n_arenas:2", "agents_per_arena:5")
    evaluations = np.load(model_path().parent / "evaluations.npz")
    assert evaluations["timesteps"].tolist() == [80, 160]
    assert evaluations["results"].shape == (2, 20)
    assert (model_path().parent / "rl_model_160_steps.zip").is_file()
    assert not np.array_equal(*first_views[:2])


def test_a_rollout_keeps_its_size_when_the_env_has_another_number_of_agents(zoo):
    Path("mine.yml").write_text("default: {policy: MlpPolicy, n_envs: 12, n_steps: 8, batch_size: 48, n_timesteps: 1}")
    zoo("train", "--conf-file", "mine.yml", "--env-kwargs", "n_arenas:1")
    assert load_model(model_path()).n_steps == 32


@pytest.mark.parametrize(("more", "is_sparse"), [((), True), (("normalize:True",), False)])
def test_training_gets_sparse_views_unless_a_wrapper_needs_arrays(zoo, monkeypatch, more, is_sparse):
    seen = []
    monkeypatch.setattr(SafetyCallback, "_on_step", lambda self: seen.append(self.locals["new_obs"]) or True)
    zoo("train", "-n", 1, *SMALL, *more)
    assert {isinstance(views, np.ndarray) for views in seen} == {not is_sparse}


def test_one_nested_option_can_be_changed_alone(zoo, capsys):
    zoo("train", "-n", 48, "--vec-env", "subproc", *SMALL, "policy_kwargs:dict(window=2)")
    network = load_model(model_path()).policy_kwargs
    assert network["window"] == 2
    assert "features_extractor_kwargs" in network
    assert "subproc has no effect" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-params", "n_timestep:5"), "Did you mean 'n_timesteps'"),
        (("-params", "policy:'cnnpolicy'"), "'CnnPolicy'"),
        (("-params", "n_envs:100"), "whole arenas of 3"),
        (("-params", "learning_rate:'cos_3e-4'"), "min_learning_rate"),
        (("-params", "env_wrapper:'gymnasium.wrappers.FlattenObservation'"), "FlattenObservation"),
        (("-params", "frame_stack:4"), "channels_order"),
        (("--env-kwargs", "lazer:False"), "Did you mean 'laser'"),
        (("--conf-file", "v6"), "v6.2-laser"),
    ],
)
def test_a_mistake_is_named_before_training(zoo, arguments, message):
    with pytest.raises(ValueError, match=message):
        zoo("train", *arguments)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_as_people_save_it(tmp_path, encoding):
    path = tmp_path / "settings.yml"
    path.write_bytes("# café\r\nrate: 5e-5\r\nsteps: 1e6\r\nname: '1e6'\r\n".encode(encoding))
    assert [(value, type(value)) for value in read_yaml(path).values()] == [(5e-5, float), (10**6, int), ("1e6", str)]


@pytest.mark.parametrize(
    ("text", "message"), [("a: 1\na: 2", "given twice"), ("a:\n\tb: 1", "line 2"), ("", "name: value")]
)
def test_ambiguous_yaml_is_refused(tmp_path, text, message):
    (tmp_path / "settings.yml").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_yaml(tmp_path / "settings.yml")


def stop_after(monkeypatch, steps):
    """Press Ctrl-C at a given step."""
    on_step = SafetyCallback._on_step

    def press(callback):
        if callback.num_timesteps == steps:
            signal.raise_signal(signal.SIGINT)
        return on_step(callback)

    monkeypatch.setattr(SafetyCallback, "_on_step", press)


def test_a_resumed_run_continues_its_count_schedule_optimiser_env_and_curve(zoo, monkeypatch):
    options = ("-n", 480, "-tb", "tb", *SHORT, "laser:False", *EVEN, "warmup_steps:8", "n_epochs:2")
    stop_after(monkeypatch, 246)
    zoo("train", *options)
    assert load_model(model_path()).num_timesteps == 246
    zoo("train", "-n", 48, "-tb", "tb", *SMALL)  # Another run, in a newer TensorBoard folder.
    zoo("train", "-i", model_path(), "-tb", "tb")
    resumed = load_model(model_path(3))
    assert (resumed.num_timesteps, resumed.optimizer_steps, resumed.env_settings["laser"]) == (486, 40, False)
    assert resumed.policy.optimizer.state[resumed.policy.log_std]["step"] == 40
    rates = scalars("tb/FoodCollector-v0/PPO_1")["train/learning_rate"]
    later = [event.value for event in rates if event.step >= 144]
    assert later == sorted(later, reverse=True)
    assert (rates[-1].step, rates[-1].value) == (486, pytest.approx(resumed.min_learning_rate))


def test_a_finished_run_is_extended_or_fine_tuned_only_when_asked(zoo):
    zoo("train", "-n", 96, *SMALL, "policy_kwargs:dict(window=2)")
    for arguments, message in (((), "has done all"), (("-n", 48, "-params", "gama:0.9"), "Did you mean")):
        with pytest.raises(ValueError, match=message):
            zoo("train", "-i", model_path(), *arguments)
    with pytest.raises(ValueError, match="cannot change with -i"):
        zoo("train", "-i", model_path(), "-n", 48, "-params", "policy_kwargs:dict(window=3)")
    zoo("train", "-i", model_path(), "-n", 48, "-params", "gamma:0.5", "policy_kwargs:dict(window=2)")
    zoo("train", "-i", model_path(), "-n", 48, *SMALL, "fine_tune:True", "learning_rate:0")
    first, extended, tuned = (load_model(model_path(run)) for run in (1, 2, 3))
    assert (extended.num_timesteps, extended.gamma) == (144, 0.5)
    assert (tuned.num_timesteps, tuned.policy.window) == (48, 2)
    th.testing.assert_close(tuned.policy.state_dict(), first.policy.state_dict())


def test_sigterm_saves_and_exits_with_its_code(tmp_path):
    command = [sys.executable, "-u", "-m", "rl_zoo3.train", "--algo", "ppo_transformer", "--env", "FoodCollector-v0"]
    with subprocess.Popen(
        [*command, "--log-interval", "1", *EVEN], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as run:
        next(line for line in run.stdout if "n_updates" in line)
        run.terminate()
        assert "To go on with this run" in run.communicate()[0]
    assert run.returncode == 143
    assert load_model(tmp_path / model_path()).num_timesteps >= 96


def test_a_checkpoint_is_kept_while_training(zoo, monkeypatch):
    saved_at, save = [], Manager._save
    monkeypatch.setattr("sb3_foodcollector.zoo.safety.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(
        Manager,
        "_save",
        lambda manager, model: (save(manager, model), saved_at.append(load_model(model_path()).num_timesteps)),
    )
    zoo("train", "-n", 96, *SMALL)
    assert saved_at[0] < saved_at[-1] == 96


def test_tuning_keeps_the_network_and_its_best_trial_can_be_trained(zoo):
    study = ("--storage", "sqlite:///tuning.db", "--study-name", "demo")
    search = (
        "-optimize",
        "--n-trials",
        2,
        "--n-evaluations",
        2,
        "--no-optim-plots",
        "--optimization-log-path",
        "trials",
    )
    zoo("train", "-n", 96, *search, *study, *SHORT, *SMALL)
    trials = optuna.load_study(study_name="demo", storage="sqlite:///tuning.db")
    assert {trial.state.name for trial in trials.trials} == {"COMPLETE"}
    network = load_model("trials/trial_0/best_model.zip").policy_kwargs
    assert network["window"] == trials.trials[0].params["window"]
    assert "features_extractor_kwargs" in network
    for run, (trial_id, trial) in enumerate(((0, trials.trials[0]), (-1, trials.best_trial)), 2):
        zoo("train", "-n", 48, *study, "--trial-id", trial_id, *SMALL)
        assert load_model(model_path(run)).ent_coef == trial.params["ent_coef"]


def test_a_bad_configuration_ends_tuning_with_its_error(zoo):
    with pytest.raises(ValueError, match="must divide"):
        zoo("train", "-n", 48, "-optimize", "--n-trials", 2, *SMALL, "policy_kwargs:dict(n_heads=7)")
