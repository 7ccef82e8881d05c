import numba
import numpy as np
import torch as th

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer


def play(env, steps=4):
    """Every step's views and rewards, across an episode's end."""
    random, played = np.random.default_rng(0), [np.asarray(env.reset())]
    for _ in range(steps):
        views, rewards, dones, infos = env.step(random.uniform(-1, 1, (env.num_envs, 4)))
        played += [np.asarray(views), rewards, *(info["terminal_observation"] for info in infos[:2] if dones[0])]
    return played


def test_sparse_views_are_the_dense_ones():
    dense, sparse = (FoodCollectorVecEnv(seed=0, episode_length=3, sparse_views=flag) for flag in (False, True))
    assert sparse.reset().bits.nbytes * 8 == dense.reset().nbytes
    np.testing.assert_equal(play(sparse), play(dense))


def test_training_on_sparse_views_gives_the_same_model(tmp_path):
    models = []
    for flag in (False, True):
        env = FoodCollectorVecEnv(1, episode_length=5, sparse_views=flag)
        models.append(
            PPOTransformer("CnnPolicy", env, n_steps=8, batch_size=24, n_epochs=1, seed=0, device="cpu").learn(48)
        )
    th.testing.assert_close(*(model.policy.state_dict() for model in models), atol=0, rtol=0)
    models[1].save(tmp_path / "model")
    loaded, views = PPOTransformer.load(tmp_path / "model"), env.reset()
    assert type(loaded._last_obs) is np.ndarray
    np.testing.assert_equal(*(loaded.predict(each, deterministic=True)[0] for each in (views, views[:])))


def test_threads_change_no_result(monkeypatch):
    runs = []
    for n_threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", n_threads)
        runs.append(play(FoodCollectorVecEnv(502, seed=0, episode_length=3)))
    np.testing.assert_equal(*runs)
