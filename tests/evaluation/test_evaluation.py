import json
import shutil
import sysconfig
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image
from scipy import stats
from stable_baselines3.common.vec_env import VecNormalize

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.cli import main
from sb3_foodcollector.envs.simulator.render import COLOURS
from sb3_foodcollector.evaluation.players import make_player
from sb3_foodcollector.evaluation.protocol import evaluate
from sb3_foodcollector.evaluation.statistics import mean_interval

FIXTURES = Path(__file__).parents[1] / "fixtures"
# A small model of format version 1, trained for 150,000 steps. Every later release must open it: never make it again.
MODEL = FIXTURES / "ppo_transformer_v1.zip"


def test_the_protocol_equals_a_plain_loop():
    model, env = PPOTransformer.load(MODEL), FoodCollectorVecEnv(8, seed=42, episode_length=100)
    views, state, returns = env.reset(), None, np.zeros(24)
    for _ in range(100):
        actions, state = model.predict(views, state, deterministic=True)
        views, rewards, _, _ = env.step(actions)
        returns += rewards
    by_episode = returns.reshape(2, 12)
    figures = evaluate(MODEL, episodes=2, episode_length=100).figures()
    assert figures["J_mean"] > 1
    assert [figures[name] for name in ("J_mean", "J_min", "J_max")] == pytest.approx(
        [by_episode.mean(), by_episode.min(1).mean(), by_episode.max(1).mean()]
    )


def test_episodes_beyond_one_batch_are_all_counted_once():
    returns = evaluate("greedy", episodes=53, episode_length=40).per_agent["return"]
    assert returns.shape == (53, 12)
    assert len(np.unique(returns, axis=0)) == 53


def test_each_player_of_an_arena_gets_its_own_score():
    result = evaluate("random", episodes=3, against=["greedy"], episode_length=300)
    (greedy,) = result.opponents
    assert (result.per_agent["return"].shape, greedy.per_agent["return"].shape) == ((3, 4), (3, 8))
    assert greedy.figures()["J_mean"] > result.figures()["J_mean"] + 10
    assert greedy.figures()["shots"] == 0 < result.figures()["shots"]


@pytest.mark.parametrize(("agents", "physx_return", "physx_poison"), [(3, 76.9, 5.2), (5, 72.7, 4.7)])
def test_unitys_own_policy_scores_as_on_physx(shared, agents, physx_return, physx_poison):
    figures = evaluate(shared / "unity" / "GridFoodCollector.onnx", episodes=8, agents_per_arena=agents).figures()
    assert figures["J_mean"] == pytest.approx(physx_return, rel=0.05)
    assert figures["poison"] == pytest.approx(physx_poison, abs=1.5)


def test_the_interval_is_students():
    values = [3.0, 7.0, 4.0]
    assert mean_interval(values) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_a_model_from_format_version_1_acts_as_it_did():
    recorded, model, state = np.load(FIXTURES / "ppo_transformer_v1.npz"), PPOTransformer.load(MODEL), None
    for views, expected in zip(recorded["views"], recorded["actions"], strict=True):
        actions, state = model.predict(views, state, deterministic=True)
        np.testing.assert_allclose(actions, expected, atol=1e-4)
    model = PPOTransformer.load(MODEL, FoodCollectorVecEnv(1))
    assert model.learn(1, reset_num_timesteps=False).policy.optimizer.state[model.policy.log_std]["step"] > 10


def test_a_model_that_saw_normalised_views_is_never_scored_without_its_statistics(tmp_path):
    env = VecNormalize(FoodCollectorVecEnv(1))
    model = PPOTransformer("MlpPolicy", env, n_steps=8, batch_size=24).learn(24)
    model.save(tmp_path / "model")
    with pytest.raises(FileNotFoundError, match=r"vecnormalize\.pkl"):
        evaluate(tmp_path / "model.zip")
    env.save(tmp_path / "vecnormalize.pkl")
    views = FoodCollectorVecEnv(1, seed=0).reset()
    actions = make_player(tmp_path / "model.zip", True, 0).act(views, np.ones(3, bool))
    assert np.array_equal(actions, model.predict(env.normalize_obs(views), deterministic=True)[0])


def test_the_command_prints_a_table_or_one_json_object(capsys):
    arguments = ["evaluate", str(MODEL), "--episodes", "2", "--env-kwargs", "episode_length:20", "turn_mode:sign"]
    assert main([*arguments, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["J_min"] <= printed["J_mean"] <= printed["J_max"]
    assert printed["source"] == "simulator"
    assert main(arguments) == 0
    assert f"{printed['J_mean']:.2f} +/-" in capsys.readouterr().out


def test_the_command_names_a_mistake_in_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    PPOTransformer("MlpPolicy", "CartPole-v1").save("cartpole")
    for name in ("cut.zip", "cut.onnx"):
        Path(name).write_bytes(MODEL.read_bytes()[:999])
    for arguments, message in [
        (["evaluate", "cartpole.zip"], "shape (4,)"),
        (["evaluate", "cut.zip"], "cut off"),
        (["evaluate", "cut.onnx"], "cut off"),
        (["evaluate", "absent.zip"], "no model file"),
        (["evaluate", "greedy", "--episodes", "0"], "episodes must be"),
        (["evaluate", "greedy", "--env-kwargs", "agents:5"], "no option 'agents'"),
        (["record", "greedy", "out.avi"], "'.gif', '.mp4'"),
    ]:
        assert main(arguments) == 1
        assert message in capsys.readouterr().err


def test_record_writes_moving_pictures_with_the_view_and_the_attention(tmp_path):
    for name in ("play.gif", "play.mp4"):
        assert main(["record", str(MODEL), str(tmp_path / name), "--steps", "12"]) == 0
    assert imageio_ffmpeg.count_frames_and_secs(str(tmp_path / "play.mp4"))[0] == 12
    with Image.open(tmp_path / "play.gif") as gif:
        assert gif.n_frames == 12
        gif.seek(11)
        panel = np.array(gif.convert("RGB"))[:, 416:]
    assert (panel[150:310] == COLOURS["food"]).all(axis=2).any()
    assert (panel[340:392] == COLOURS["laser"]).all(axis=2).any()


def test_a_unity_player_is_scored_with_the_figures_that_it_allows():
    player = shutil.which("sb3-foodcollector-player", path=sysconfig.get_path("scripts"))
    result = evaluate(MODEL, episodes=2, file_name=player, episode_length=60)
    figures = result.figures()
    assert (result.source, len(result.per_agent["return"])) == ("Unity player", 2)
    assert figures["J_mean"] == pytest.approx(figures["food"] - figures["poison"])
    assert figures["J_mean"] > 1
    assert "pinned_share" in figures
    assert "freezes" not in figures
