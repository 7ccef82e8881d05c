"""The simulator against Unity's rules, and against traces recorded on PhysX."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from traces import NAMES, load_trace, simulator_at

from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.envs.simulator.simulator import Simulator

IDLE, FORWARD, FIRE = (0, 0, 0, 0), (1, 0, 0, 0), (0, 0, 0, 1)


def staged(agents, pellets=(), **settings):
    """One arena with agents at (x, z) facing +z, and resting food at (x, z)."""
    simulator = Simulator(1, Settings(agents_per_arena=len(agents), n_food=len(pellets), n_poison=0, **settings), 0)
    simulator.reset()
    for bodies, places, height in ((simulator.agents, agents, 1.0), (simulator.pellets, pellets, 1.25)):
        for body, (x, z) in zip(bodies[0], places, strict=True):
            body["x"], body["y"], body["z"] = x, height, z
    simulator.agents["yaw"], simulator.agents["sin"], simulator.agents["cos"] = 0, 0, 1
    return simulator


def advance(simulator, *actions):
    return simulator.advance(np.array(actions, np.float32))


def speed(body):
    return float(np.hypot(body["vx"], body["vz"]))


def speeds(simulator, action, decisions):
    result = []
    for _ in range(decisions):
        advance(simulator, action)
        simulator.agents["x"] = simulator.agents["z"] = 0  # An endless floor.
        result.append(speed(simulator.agents[0, 0]))
    return result


def near(expected):
    return pytest.approx(expected, rel=0.02, abs=0.05)


def test_acceleration_and_coasting_match_physx():
    simulator = staged([(0, 0)])
    rising = [8.51, 14.54, 18.97, 22.23, 24.63, 26.40, 27.70, 28.65, 29.36, 29.88, 30.26, 30.54, 30.74, 30.90, 31.01]
    falling = [22.30, 15.89, 11.18, 7.71, 5.15, 4.09, 3.31, 2.58, 1.88, 1.22, 0.59, 0]
    assert speeds(simulator, FORWARD, 15) == near(rising)
    assert speeds(simulator, IDLE, 12) == near(falling)


@pytest.mark.parametrize(
    ("action", "steady"),
    [(FORWARD, 31.3), ((1, 1, 0, 0), 45.1), ((0.3, 0, 0, 0), 8.0), ((1, 0, 0, 1), 3.39), ((9, 0, 0, 0), 31.3)],
)
def test_steady_speeds_match_physx(action, steady):
    assert speeds(staged([(0, 0)]), action, 60)[-1] == near(steady)


@pytest.mark.parametrize(
    ("mode", "turn", "degrees"), [("sign", 0.01, -30), ("sign", -1, 30), ("sign", 0, 0), ("proportional", 0.5, -15)]
)
def test_turning(mode, turn, degrees):
    simulator = staged([(0, 0)], turn_mode=mode)
    advance(simulator, (0, 0, turn, 0))
    assert np.degrees(simulator.agents["yaw"][0, 0]) == pytest.approx(degrees)


def test_agents_start_in_the_air_at_whole_degrees_and_land_in_seven_decisions():
    simulator = Simulator(50, Settings(agents_per_arena=1, n_food=0, n_poison=0), 0)
    simulator.reset()
    agents = simulator.agents
    assert np.degrees(agents["yaw"]) == pytest.approx(np.degrees(agents["yaw"]).round())
    assert 40 < np.abs([agents["x"], agents["z"]]).max() <= 45
    assert (agents["y"] == 2).all()
    for _ in range(7):
        simulator.advance(np.zeros((50, 4)))
    assert agents["y"] == pytest.approx(1, abs=0.01)


def test_an_eaten_pellet_respawns_with_its_share_of_the_speed_then_slides_and_rolls():
    simulator = staged([(0, 0)], [(0, 1.2)])
    agent, pellet = simulator.agents[0, 0], simulator.pellets[0, 0]
    agent["vz"] = 20
    assert advance(simulator, IDLE) == 1
    assert pellet["y"] > 2.9
    assert speed(pellet) == pytest.approx(20 * 0.95 * 0.99 * 2 / 3, rel=0.02)
    agent["x"], history = 40, []
    for _ in range(30):
        pellet["x"] = pellet["z"] = 0
        advance(simulator, IDLE)
        history.append((speed(pellet), pellet["y"]))
    rolling, heights = np.transpose(history)
    assert heights[3] > 1.5 > heights[5]
    assert (rolling[8] - rolling[9]) / 0.1 == near(5.9)
    assert rolling[np.argmax((-np.diff(rolling) < 0.05) & (rolling[1:] < 6))] == near(5.25)


def test_a_pellet_stops_at_a_wall_unless_it_is_high_enough_to_fly_over():
    simulator = staged([(0, 0)], [(40, 0), (48, 10)])
    low, high = simulator.pellets[0]
    low["vx"], high["vx"], high["y"] = 10, 25, 3.6
    for _ in range(60):
        advance(simulator, IDLE)
    assert (low["x"], speed(low)) == pytest.approx((49.25, 0), abs=0.05)
    assert high["y"] < 0


def test_pellets_that_only_roll_go_where_single_ticks_take_them():
    ends, random = [], np.random.default_rng(0)
    velocities = random.uniform(-7, 7, (2, 20, 50))
    for action in (IDLE, FIRE):  # A laser makes every pellet take single ticks.
        simulator = Simulator(20, Settings(agents_per_arena=1), 0)
        simulator.reset()
        simulator.pellets["vx"], simulator.pellets["vz"] = velocities
        for _ in range(30):
            simulator.agents["y"], simulator.agents["vy"] = 50, 0  # Out of their way.
            simulator.advance(np.tile(action, (20, 1)))
        ends.append(np.array([simulator.pellets[name] for name in ("x", "y", "z", "vx", "vz", "spin_x", "spin_y")]))
    assert 0 < np.abs(ends[0] - ends[1]).max() < 1e-6


def test_a_rolling_pellet_shields_only_while_it_is_in_the_lasers_way():
    simulator = staged([(0, 0), (0, 20)], [(2.85, 10)])
    simulator.pellets["vx"], simulator.pellets["spin_z"] = -4.5, 6
    advance(simulator, FIRE, IDLE)
    assert simulator.pellets["x"] < 2.5
    assert simulator.agents["frozen_ticks"][0, 1] > 0


def test_the_laser_freezes_for_four_seconds():
    simulator = staged([(0, 0), (1, 20)])
    advance(simulator, FIRE, IDLE)
    frozen = []
    for _ in range(45):
        frozen.append(simulator.observe()[0, 4].any())
        advance(simulator, IDLE, (0, 0, 1, 0))
        assert (simulator.agents["yaw"][0, 1] == 0) == (simulator.agents["frozen_ticks"][0, 1] > 0)
    assert sum(frozen) == 40
    assert simulator.episode_totals()["freezes"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("target", "pellets", "hit"),
    [
        ((0, 27), [], True),
        ((0, 28), [], False),
        ((3, 10), [], False),
        ((0, -10), [], False),
        ((0, 20), [(2, 10)], False),
        ((0, 20), [(0, 2)], True),
    ],
    ids=["in range", "too far", "aside", "behind", "behind a pellet", "past a pellet at the muzzle"],
)
def test_what_the_laser_hits(target, pellets, hit):
    simulator = staged([(0, 0), target], pellets)
    advance(simulator, FIRE, IDLE)
    assert (simulator.agents["frozen_ticks"][0, 1] > 0) == hit


def test_a_frozen_agent_coasts_and_still_eats():
    simulator = staged([(0, 0)], [(0, 2)])
    simulator.agents["frozen_ticks"], simulator.agents["vz"] = 100, 20
    assert advance(simulator, (-1, 0, 0, 0)) == 1


def test_agent_scale_widens_the_reach():
    rewards = []
    for scale in (1, 2):
        simulator = staged([(0, 0)], [(1.6, 0)], agent_scale=scale)
        simulator.agents["y"] = 0.5 + scale / 2
        rewards.append(advance(simulator, IDLE).item())
    assert rewards == [0, 1]


@given(seed=st.integers(0, 2**32), agents=st.integers(1, 12))
def test_agents_stay_in_the_arena_whatever_they_do(seed, agents):
    simulator = Simulator(2, Settings(agents_per_arena=agents), seed)
    simulator.reset()
    random = np.random.default_rng(seed)
    for _ in range(10):
        actions = random.choice([-1.0, 0.0, 1.0], (2 * agents, 4))
        for _ in range(20):
            simulator.advance(actions)
            assert np.abs([simulator.agents["x"], simulator.agents["z"]]).max() < 51
    assert np.isfinite([simulator.pellets[name] for name in ("x", "y", "z", "spin_x")]).all()
    assert simulator.observe().sum(axis=1).max() == 1


def test_behaviour_figures_count_what_happened():
    simulator = staged([(0, 49.5), (20, 0)])
    for step in range(10):
        advance(simulator, FORWARD, FIRE if step < 3 else IDLE)
    figures = simulator.episode_totals()
    assert figures["pinned_share"].tolist() == [1, 0]
    assert figures["longest_pinned_s"].tolist() == [1, 0]
    assert figures["shots"].tolist() == [0, 3]


@pytest.mark.parametrize("name", NAMES)
def test_the_sensor_sees_what_physx_saw(shared, name):
    trace = load_trace(shared, name)
    recorded = trace["view"].reshape(-1, 5, 40, 40)
    ours = simulator_at(trace).observe()
    agreed, in_ours, in_recorded = (views.sum(axis=(0, 2, 3)) for views in (ours & recorded, ours, recorded))
    assert in_recorded[:4].min() > 1000
    assert (agreed >= 0.99 * np.maximum(in_ours, in_recorded)).all()


@pytest.mark.parametrize("name", NAMES)
def test_recorded_meals_happen_here_too(shared, name):
    trace = load_trace(shared, name)
    rewards, recorded = simulator_at(trace).advance(trace["action"]), trace["reward"].ravel()
    assert (rewards == recorded)[recorded != 0].mean() >= 0.98
    assert (rewards == recorded)[rewards != 0].mean() >= 0.98


def test_recorded_freezes_happen_here_too(shared):
    trace = load_trace(shared, "lasers")
    simulator = simulator_at(trace)
    simulator.advance(trace["action"])
    was_free = ~trace["agent_frozen"][:-1]
    recorded, ours = trace["agent_frozen"][1:] & was_free, (simulator.agents["frozen_ticks"][:-1] > 0) & was_free
    assert (recorded & ours).sum() >= 0.9 * max(recorded.sum(), ours.sum()) > 0
