import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sb3_foodcollector.cli import main
from sb3_foodcollector.envs.registry import make_obstacle_tower
from sb3_foodcollector.envs.unity.obstacle_tower import ObstacleTowerVecEnv
from sb3_foodcollector.envs.unity.standin.small_scenes import Cards
from sb3_foodcollector.envs.unity.standin.tower import EMPTY, KEY, ORB, WALL, Tower
from sb3_foodcollector.envs.wrappers import ShapedRewards
from sb3_foodcollector.zoo.hyperparameters import find_config, read_entry

IDLE, FORWARD, LEFT, RIGHT = [0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 2]
TOWER = {"algo": "ppo_dash", "env": "ObstacleTower-v0"}


def tower(editors, scene=Tower, **options):
    port = editors.play(scene, version="1.0.0")
    return editors.enter_context(closing(ObstacleTowerVecEnv(port=port, timeout=30, seed=0, **options)))


def solving(scene):
    """Collect what lies in this row, line up with the gap, and go on."""
    row, column = scene.place
    wanted = np.flatnonzero(np.isin(scene.cells[row], (KEY, ORB)))
    if not len(wanted) and scene.cells[row + 1, column] == WALL:
        wanted = np.flatnonzero(scene.cells[row + 1] != WALL)
    return FORWARD if not len(wanted) else RIGHT if wanted[0] > column else LEFT


def test_the_options_reach_a_player_of_protocol_1_0_under_its_own_names(editors):
    options = {"starting_floor": 3, "total_floors": 9, "theme": "industrial", "dense_reward": False}
    env = tower(editors, train_seeds=[7], environment_parameters={"allowed-rooms": 1}, **options)
    env.reset()
    assert env.group.players.sessions[0].player.protocol_version == "1.0.0"
    assert editors.scene.parameters == {
        **{"tower-seed": 7, "starting-floor": 3, "total-floors": 9, "dense-reward": 0},
        **{"visual-theme": 0, "default-theme": 2, "allowed-rooms": 1, "train-mode": 1},
    }
    assert env.step(np.array([IDLE]))[3][0].items() >= {"floor": 3, "keys": 0, "time_left": 2900}.items()


def test_observations_and_the_papers_rewards_follow_the_game_and_the_logged_return_is_unshaped(editors):
    env = ShapedRewards(tower(editors, total_floors=2))
    env.reset()
    scene, events = editors.scene, []
    while True:
        cells, floor, keys = scene.cells.copy(), scene.floor, scene.keys
        seen, (reward,), (done,), (info,) = env.step(np.array([solving(scene)]))
        if done or scene.floor > floor:
            events.append("floor")
            assert reward == pytest.approx(1 + info["time_left"] / 10_000)
        else:
            event = "puzzle" if scene.keys != keys else "orb" if cells[scene.place] == ORB else None
            assert reward == pytest.approx({"puzzle": 1, "orb": 0.1, None: 0}[event])
            assert event or cells[scene.place] == EMPTY
            events += filter(None, [event])
        np.testing.assert_allclose(seen["obs_1"][0], [*np.eye(5)[scene.keys], scene.time / 10_000])
        small = Image.fromarray(env.render("rgb_array")).resize((84, 84), Image.Resampling.NEAREST)
        np.testing.assert_array_equal(seen["obs_0"][0].transpose(1, 2, 0), small)
        if done:
            break
    assert events == ["orb", "floor", "puzzle", "puzzle", "orb", "floor"]
    assert (info["episode"]["r"], info["episode"]["floor"]) == (pytest.approx(2.2), 2)

    steps = [env.step(np.array([IDLE])) for _ in range(30)]
    assert [step[1][0] for step in steps] == [0] * 29 + [-1]
    assert steps[-1][3][0]["terminal_observation"]["obs_1"][-1] == 0


def test_retro_paints_the_keys_and_the_time(editors):
    env = tower(editors, retro=True, starting_floor=1)
    env.reset()
    while not editors.scene.keys:
        (frame,), *_ = env.step(np.array([solving(editors.scene)]))
    assert (frame[:, :10].T == (255, 255, 0)).all(axis=2).sum() == 4 * 10
    assert (frame[:, 7].T == (0, 255, 0)).all(axis=1).sum() == int(84 * editors.scene.time / 10_000)


def test_each_episode_draws_a_training_tower_even_after_a_held_back_one(editors):
    env = tower(editors, train_seeds="0-2", held_back_seeds=[3], total_floors=1)
    env.set_options({"level": 3})
    env.reset()
    for _ in range(100):
        env.step(np.array([solving(editors.scene)]))
    first, *others = editors.scene.played
    assert (first, set(others)) == (3, {0, 1, 2})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"held_back_seeds": "90-99"}, "training seeds too"),
        ({"train_seeds": "100-100000"}, "from 0 to 99,998"),
        ({"theme": "gothic"}, "theme must be one of"),
        ({"starting_floor": 5, "total_floors": 5}, "starting_floor must be"),
        ({"environment_parameters": {"tower-seed": 99}}, "set by the env's own options"),
        ({"total_floor": 5}, "Did you mean 'total_floors'"),
        ({"n_players": 2}, "Set n_envs"),
        ({"file_name": None}, "not included"),
    ],
)
def test_bad_options_are_refused_before_a_player_is_started(options, message):
    with pytest.raises(ValueError, match=message):
        make_obstacle_tower(1, **{"file_name": "no-such-build"} | options)


def test_another_game_is_refused(editors):
    with pytest.raises(ValueError, match="is not ObstacleTowerAgent"):
        tower(editors, Cards)


@pytest.mark.parametrize("preset", ["dash-baseline", "dash-no-memory", "dash-paper"])
def test_a_preset_trains_on_launched_players_and_exports(zoo, build, capsys, preset):
    entry = read_entry(find_config("ppo_dash", preset), TOWER["env"])
    assert entry["n_envs"] * entry["n_steps"] / entry["batch_size"] == (4 if preset == "dash-baseline" else 8)
    is_whole = preset == "dash-paper"
    player = [f"file_name:{build!r}", "player_args:['--scene', 'tower']", "held_back_seeds:[99]", "total_floors:1"]
    small = [f"n_envs:{1 + is_whole}", "n_steps:8", "batch_size:8", "n_epochs:1", "normalization_steps:4"]
    evaluation = ["--eval-freq", 1000 if is_whole else -1]
    zoo("train", "--conf-file", preset, "-n", 8, *evaluation, "--env-kwargs", *player, "-params", *small, **TOWER)
    assert ("floor_held_back" in capsys.readouterr().out) == is_whole
    model = "logs/ppo_dash/ObstacleTower-v0_1/ObstacleTower-v0.zip"
    assert main(["export", model, "tower.onnx"]) == 0
    if is_whole:
        capsys.readouterr()
        assert main(["evaluate", model, "--episodes", "1", "--json"]) == 0
        figures = json.loads(capsys.readouterr().out)
        assert figures["floor_held_back"] == figures["return_held_back"] in (0, 1)
        zoo("record_video", "-f", "logs", "-n", 3, "-o", "videos", **TOWER)
        assert len(list(Path("videos").glob("*.mp4"))) == 1
