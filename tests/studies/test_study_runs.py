import io
import sys

import pytest
import torch as th
from rl_zoo3.train import train as zoo_train
from stable_baselines3.common.vec_env import VecNormalize
from study_envs import Paying

from sb3_foodcollector import load_model
from sb3_foodcollector.evaluation.protocol import evaluate
from sb3_foodcollector.studies import processes, scoring
from sb3_foodcollector.studies.curves import peak_return, steps_to_reach
from sb3_foodcollector.studies.folder import StudyFolder

TINY = {"policy": "MlpPolicy", "n_timesteps": 32, "n_envs": 1, "n_steps": 16, "batch_size": 16, "n_epochs": 1}


def paying(arms, seeds=1, algo="ppo", **hyperparams):
    arms = {name: {"hyperparams": {"env_kwargs": options}} for name, options in arms.items()}
    shared = {"env": "Paying-v0", "gym_packages": ["study_envs"], "algo": algo, "hyperparams": TINY | hyperparams}
    return shared | {"seeds": seeds, "evaluation": {"episodes": 2}, "arms": arms}


def only_result(bench):
    ((run_id, result),) = bench.results().items()
    return result, bench.folder / "runs" / run_id / result["model"]


@pytest.mark.parametrize("algo", ["ppo", "ppo_transformer"])
def test_a_run_gives_the_weights_of_the_zoos_own_command(bench, trained, tmp_path, monkeypatch, algo):
    settings = {"n_envs": 2, "n_steps": 16, "batch_size": 16, "n_epochs": 1}
    study = {"env": "CartPole-v1", "algo": algo, "seeds": [5], "hyperparams": settings | {"n_timesteps": 96}}
    assert bench.study(study | {"arms": {"a": None}}) == 0
    command = f"train --algo {algo} --env CartPole-v1 --seed 5 -n 96 --eval-freq -1".split()
    overrides = [f"{name}:{value}" for name, value in settings.items()]
    monkeypatch.setattr(sys, "argv", [*command, "-f", str(tmp_path / "zoo"), "-params", *overrides])
    zoo_train()
    theirs = load_model(tmp_path / "zoo" / algo / "CartPole-v1_1" / "CartPole-v1.zip")
    result, model_path = only_result(bench)
    th.testing.assert_close(load_model(model_path).policy.state_dict(), theirs.policy.state_dict(), rtol=0, atol=0)
    assert result["curve"]["return"][-1] == pytest.approx(
        sum(episode["r"] for episode in theirs.ep_info_buffer) / len(theirs.ep_info_buffer)
    )
    assert (result["config"]["seed"], result["config"]["hyperparams"]["n_steps"], result["steps"]) == (5, 16, 96)
    assert result["versions"]["torch"] == th.__version__


FOOD_COLLECTOR = {
    "seeds": 1,
    "hyperparams": {"n_timesteps": 48, "n_envs": 3, "n_steps": 8, "batch_size": 24},
    "evaluation": {"episodes": 3, "seed": 9, "env_kwargs": {"episode_length": 40}},
}


def test_a_rollout_keeps_its_size_when_the_env_has_fewer_agents_as_in_the_zoo(bench, trained):
    fewer = {"hyperparams": {"n_envs": 12, "env_kwargs": {"n_arenas": 1}}}
    assert bench.study(FOOD_COLLECTOR | {"arms": {"a": fewer}}) == 0
    assert load_model(only_result(bench)[1]).n_steps == 32


def test_food_collector_is_scored_as_evaluate_scores_the_saved_model(bench, trained):
    assert bench.study(FOOD_COLLECTOR | {"arms": {"a": None}}) == 0
    result, model_path = only_result(bench)
    assert result["figures"] == evaluate(model_path, 3, 9, episode_length=40).figures()
    assert "built-in simulator" in result["scored_on"]


def test_food_collector_behind_a_wrapper_is_scored_behind_it(bench, trained):
    wrapper = {"stable_baselines3.common.vec_env.VecFrameStack": {"n_stack": 2, "channels_order": "first"}}
    arm = {"algo": "ppo", "hyperparams": {"vec_env_wrapper": [wrapper], "n_epochs": 1}}
    assert bench.study(FOOD_COLLECTOR | {"arms": {"a": arm}}) == 0
    result, _ = only_result(bench)
    figures = result["figures"]
    assert figures["J_mean"] == pytest.approx(figures["food"] - figures["poison"])
    assert figures["J_min"] < figures["J_mean"] < figures["J_max"]
    assert "wrappers" in result["scored_on"]


def test_another_env_is_scored_on_raw_returns_with_trainings_statistics_and_other_seeds(bench, trained, monkeypatch):
    seen = []
    original = scoring.evaluate_policy

    def spy(model, env, *args, **options):
        assert isinstance(env, VecNormalize)
        seen.append(env.obs_rms.mean.item())
        return original(model, env, *args, **options)

    monkeypatch.setattr(scoring, "evaluate_policy", spy)
    monkeypatch.setattr(Paying, "seeds", [])
    study = paying({"a": {"pay": 2.5}}, [42], normalize=True, monitor_kwargs="dict(info_keywords=('won',))")
    study["evaluation"]["env_kwargs"] = {"length": 6}
    assert bench.study(study) == 0
    result, _ = only_result(bench)
    assert result["figures"] == {"J_mean": 15, "episode_length": 6, "won": 1}
    assert set(result["curve"]["return"]) == {10}
    assert seen[-1] == pytest.approx(100, rel=1e-3)
    assert Paying.seeds.count(42) == 1


def test_an_endless_episode_is_refused_before_training(bench, trained, monkeypatch):
    monkeypatch.setattr(scoring, "MAX_EPISODE_STEPS", 50)
    with pytest.raises(ValueError, match="Give the env a time limit"):
        bench.study(paying({"a": {"length": -1}}))
    assert trained == []


def test_a_second_call_trains_only_what_is_new_or_changed(bench, trained):
    bench.study(paying({"a": {"pay": 1}, "b": {"pay": 2}}))
    before = bench.results()
    bench.study(paying({"a": {"pay": 1}, "renamed": {"pay": 2}}))
    assert len(trained) == 2
    bench.study(paying({"a": {"pay": 1}, "renamed": {"pay": 3}}))
    assert len(trained) == 3
    assert before.items() <= bench.results().items()
    folder = StudyFolder(bench.folder)
    (run_id,) = folder.read_outline().arms["renamed"]
    assert folder.read_result(run_id)["figures"]["J_mean"] == 12


def test_a_failed_run_is_reported_costs_no_other_and_is_tried_again(bench, trained, capsys):
    study = paying({"a": {"bad_seed": 1}}, seeds=3)
    assert bench.study(study) == 1
    assert "a, seed 1 FAILED. ZeroDivisionError: this <b>seed</b> is bad" in capsys.readouterr().out
    assert sorted(result["config"]["seed"] for result in bench.results().values()) == [0, 2]
    assert "Failed. ZeroDivisionError: this &lt;b&gt;seed" in (bench.report() / "report.html").read_text("utf-8")
    assert bench.study(study) == 1
    assert [name.split("-")[0] for name in trained] == ["seed0", "seed1", "seed2", "seed1"]


def test_a_run_that_stops_early_is_not_taken_for_finished(bench, trained, capsys):
    callback = {"stable_baselines3.common.callbacks.StopTrainingOnMaxEpisodes": {"max_episodes": 1}}
    assert bench.study(paying({"a": {}}, callback=[callback])) == 1
    assert "stopped after 4 of 32 steps" in capsys.readouterr().out
    assert bench.results() == {}


def test_a_process_that_always_dies_is_given_up(bench, monkeypatch, capsys):
    deaths = []
    monkeypatch.setattr(processes, "_run_process", lambda *_: deaths.append(1) or -9)
    assert bench.study(paying({"a": {}})) == 1
    assert f"died {len(deaths)} times, last with status -9" in capsys.readouterr().out


def test_files_past_the_limit_are_left_out_and_named(bench, trained, monkeypatch):
    monkeypatch.setattr(processes, "MAX_RUN_BYTES", 20_000)
    assert bench.study(paying({"a": {}})) == 0
    _, model_path = only_result(bench)
    assert not model_path.exists()
    assert "Paying-v0.zip was not kept" in next(bench.folder.glob("runs/*/train.log")).read_text()


def test_check_trains_nothing_and_warns_of_too_few_seeds(bench, trained, capsys):
    assert bench.study(paying({"a": {}, "b": {"pay": 2}}, seeds=2), "--check") == 0
    assert "fewer than 3 seeds" in capsys.readouterr().out
    assert trained == []


def test_a_folder_takes_one_study_at_a_time(bench):
    with StudyFolder(bench.folder).locked(), pytest.raises(RuntimeError, match="A study is running"):
        bench.study(paying({"a": {}}))


def test_no_name_writes_outside_the_folder(bench, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["../../out", str(tmp_path / "absolute"), "..\\..\\out", "CON"]
    study = paying({name: {} for name in names}) | {"title": names[0], "questions": {names[1]: None}}
    assert bench.study(study) == 0
    bench.report()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["results", "study.yml"]
    assert not {path.stem for path in tmp_path.rglob("*")} & {"out", "absolute", "CON"}
    assert not list(tmp_path.parent.glob("out*"))


def test_a_name_that_the_console_cannot_show_stops_nothing(bench, trained, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    assert bench.study(paying({"\u03bb 0.9": {}})) == 0
    assert rb"\u03bb 0.9, seed 0" in console.buffer.getvalue()


def test_one_lucky_first_episode_makes_no_peak():
    curve = {"steps": [10, 20, 30, 40], "return": [9.0, 1.0, 3.0, 2.0], "episodes": [1, 100, 100, 100]}
    assert (peak_return(curve), steps_to_reach(curve, 3), steps_to_reach(curve, 4)) == (3, 30, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--workers", 0), "--workers must be"), (("--scheduler", ""), "with a port"), (("--device", "gpu"), "gpu")],
)
def test_a_bad_option_is_refused(bench, options, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        bench.study(paying({"a": {}}), *options)
