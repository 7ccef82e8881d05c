import pytest

from sb3_foodcollector.evaluation.protocol import evaluate


def test_the_planner_beats_the_scripted_player_in_its_arena_and_avoids_poison():
    result = evaluate("planner", episodes=1, against=["greedy"], episode_length=300)
    planner, greedy = result.figures(), result.opponents[0].figures()
    assert planner["J_mean"] > 1.5 * greedy["J_mean"] > 15
    assert planner["poison"] < 0.3 * greedy["poison"]


@pytest.mark.parametrize("n_poison", [0, 2])
def test_the_planner_copes_with_no_food(n_poison):
    assert evaluate("planner", episodes=1, episode_length=20, n_food=0, n_poison=n_poison).figures()["J_mean"] == 0
