import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sb3_foodcollector import PPODash
from sb3_foodcollector.cli import main
from sb3_foodcollector.envs.wrappers import LevelSeeds
from sb3_foodcollector.evaluation.generalisation import evaluate_levels
from sb3_foodcollector.studies.plan import Run
from sb3_foodcollector.studies.study_file import read_study
from sb3_foodcollector.studies.training import train

EXAMPLES = Path(__file__).parents[2] / "examples"
WRAPPERS = "sb3_foodcollector.envs.wrappers"
UNLOCK = "MiniGrid-Unlock-v0"
MODEL = Path(f"logs/ppo_dash/{UNLOCK}_1/{UNLOCK}.zip")


class PaysItsSeed(gym.Env):
    """An episode returns its seed, after one to three steps."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.level, self.steps = seed, 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        done = self.steps > self.level % 3
        return 0, float(self.level * done), done, False, {}


def levels(n_envs, **seeds):
    return make_vec_env(PaysItsSeed, n_envs, wrapper_class=LevelSeeds, wrapper_kwargs=seeds)


@given(st.lists(st.integers(0, 20), min_size=2, max_size=8, unique=True), st.data())
def test_training_draws_every_training_seed_and_no_other_whatever_seed_it_is_given(seeds, data):
    split = data.draw(st.integers(1, len(seeds) - 1))
    env = LevelSeeds(PaysItsSeed(), seeds[:split], seeds[split:])
    env.reset(options={"level": seeds[-1]})
    assert env.unwrapped.level == seeds[-1]
    drawn = [env.reset(seed=seeds[-1])[1]["level"], *(env.reset()[1]["level"] for _ in range(150))]
    assert set(drawn) == set(seeds[:split])
    assert env.unwrapped.level == drawn[-1]
    assert [env.reset(seed=seeds[-1])[1]["level"], env.reset()[1]["level"]] == drawn[:2]


@pytest.mark.parametrize(
    ("train", "held_back", "message"),
    [
        ("0-95", "95-99", "1 of the held-back seeds are training seeds too, the first being 95"),
        ([1, 2, 3], "3-4", "training seeds too"),
        ("0-2000000000", [7], "training seeds too"),
        ("0-9", "10-99999", "number of held-back seeds"),
        ("9-0", [10], "rising span"),
        (100, [100], "span such as 0-94 or a list"),
        ([0, -1], [5], "training seed must be"),
        ("0-4", [5, 5], "5 twice"),
    ],
)
def test_bad_seeds_are_refused_at_once(train, held_back, message):
    with pytest.raises(ValueError, match=message):
        LevelSeeds(PaysItsSeed(), train, held_back)


@pytest.mark.parametrize("n_envs", [1, 4, 60])
def test_each_level_is_played_five_times_on_its_own_side(n_envs):
    model = PPO("MlpPolicy", levels(1))
    evaluation = evaluate_levels(model, levels(n_envs))
    assert evaluation.results["train"]["return"].tolist() == [[seed] * 5 for seed in range(5)]
    assert evaluation.results["held_back"]["return"].tolist() == [[seed] * 5 for seed in range(95, 100)]
    assert evaluation.figures().items() >= {"J_mean": 97, "J_min": 95, "J_max": 99, "return_train": 2}.items()
    with pytest.raises(ValueError, match="the env that the model trains in"):
        evaluate_levels(model, model.get_env())


def test_a_minigrid_run_is_logged_resumed_evaluated_replayed_and_exported(zoo, capsys):
    wrappers = [{f"{WRAPPERS}.MiniGridPixels": {"vector": True}}, {f"{WRAPPERS}.LevelSeeds": {"held_back": "95-96"}}]
    settings = [
        "n_envs:4",
        "n_steps:16",
        "batch_size:32",
        "n_epochs:1",
        "normalization_steps:8",
        f"env_wrapper:{wrappers}",
    ]
    dash = {"algo": "ppo_dash", "env": UNLOCK}
    zoo(
        "train",
        "-n",
        128,
        "--eval-freq",
        100,
        "-tb",
        "tb",
        "--env-kwargs",
        "max_steps:12",
        "-params",
        *settings,
        **dash,
    )
    events = EventAccumulator(f"tb/{UNLOCK}/PPO_1").Reload()
    for side in ("train", "held_back"):
        assert [event.step for event in events.Scalars(f"levels/return_{side}")] == [100, 128]

    capsys.readouterr()
    assert main(["evaluate", str(MODEL), "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["seeds"] == {"train": [0, 1], "held_back": [95, 96]}
    assert figures["episodes_per_level"] == 5
    assert 0 <= figures["J_min"] <= figures["J_mean"] == figures["return_held_back"]  # A shaped return would be -1.
    assert main(["evaluate", str(MODEL), "--episodes", "1"]) == 0
    assert "held back (2 levels)" in capsys.readouterr().out

    zoo("enjoy", "-f", "logs", "-n", 13, "--no-render", **dash)
    assert "Episode Reward: 0.00" in capsys.readouterr().out
    zoo("record_video", "-f", "logs", "-n", 3, "-o", "videos", **dash)
    assert len(list(Path("videos").glob("*.mp4"))) == 1
    assert main(["export", str(MODEL), "model.onnx"]) == 0

    zoo("train", "-i", MODEL, "-n", 64, "--eval-freq", -1, **dash)
    first, resumed = PPODash.load(MODEL), PPODash.load(str(MODEL).replace("_1", "_2"))
    assert resumed.num_timesteps == 192
    assert np.array_equal(*(each.policy.features_extractor.encoders[0][0].mean.cpu() for each in (first, resumed)))


def test_tuning_samples_the_gru_and_keeps_the_yamls_network(zoo, capsys):
    trials = [
        "-optimize",
        "--n-trials",
        2,
        "--n-evaluations",
        1,
        "--optimization-log-path",
        "trials",
        "--no-optim-plots",
    ]
    zoo(
        "train",
        "-n",
        64,
        *trials,
        "-params",
        "n_envs:2",
        "n_steps:16",
        "policy_kwargs:dict(net_arch=[7])",
        algo="ppo_dash",
        env="CartPole-v1",
    )
    policy = PPODash.load("trials/trial_1/best_model.zip").policy
    assert policy.net_arch == [7]
    assert policy.actor_memory.state_size == policy.gru_size


def test_a_study_scores_the_held_back_levels(tmp_path):
    gym.register("PaysItsSeed-v0", PaysItsSeed)
    entry = {
        "policy": "MlpPolicy",
        "n_timesteps": 8,
        "n_steps": 8,
        "env_kwargs": {},
        "env_wrapper": f"{WRAPPERS}.LevelSeeds",
    }
    evaluation = {"episodes": 5, "seed": 42, "deterministic": None, "env_kwargs": {}}
    result = train(Run("ppo_dash", "PaysItsSeed-v0", [], entry, evaluation, 0), tmp_path, "cpu", 1)
    assert (result["figures"]["J_mean"], result["figures"]["return_train"]) == (97, 2)
    assert "5 episodes on each held-back level, seed 42, sampled" in result["scored_on"]


@pytest.mark.parametrize("game", ["minigrid", "tower"])
def test_the_three_studies_agree_on_the_arms_that_they_share(game):
    elements, incremental, actions = (
        read_study(EXAMPLES / f"study_dash_{game}_{kind}.yml").outline.arms
        for kind in ("elements", "incremental", "actions")
    )
    assert len({tuple(runs) for runs in elements.values()}) == len(incremental) == 8
    assert elements["baseline"] == incremental["baseline"]
    assert elements["reduced frame stack"] == incremental["+ reduced frame stack"]
    assert incremental["+ shaping"] == actions["set of 5" if game == "minigrid" else "set 8"]
