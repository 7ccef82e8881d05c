import io
from functools import partial

import numpy as np
import pytest
from PIL import Image

from sb3_foodcollector.envs.unity import UnityError, protocol
from sb3_foodcollector.envs.unity.sensor import Sensor
from sb3_foodcollector.envs.unity.standin.recording import Recording, read_recording
from sb3_foodcollector.envs.unity.standin.scene import Report, Scene
from sb3_foodcollector.spaces import ActionLayout


class Still(Scene):
    def __init__(self, seed, observations, agents=2):
        super().__init__(seed)
        self.behaviors = {"Still?team=0": ActionLayout(continuous=1)}
        self.reports = [Report("Still?team=0", agent, observations) for agent in range(agents)]

    def reset(self):
        return self.reports

    def step(self, actions):
        return self.reports


def as_unity_sees(array):
    return array / 255 if array.dtype == np.uint8 else array


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize("version", ["1.0.8", "2.3.0-exp.3", "3.0.0", "4.0.0", "4.0.1"])
def test_every_version_of_a_player_gives_the_same_arrays_channels_first(editors, version, compressed):
    rng = np.random.default_rng(0)
    sent = [rng.integers(256, size=shape) / 255 for shape in ((3, 36, 44), (1, 40, 36), (7, 6, 5), (4, 3), (9,))]
    env = editors.env(partial(Still, observations=sent), {"version": version, "compressed": compressed})
    observations = env.reset()
    assert {key: rows[1] for key, rows in observations.items()} in env.observation_space
    for index, expected in enumerate(sent):
        np.testing.assert_allclose(as_unity_sees(observations[f"obs_{index}"][1]), expected, atol=1e-6)


def png_message(images, channels, mapping=()):
    data = io.BytesIO()
    for image in images:
        own = io.BytesIO()
        Image.fromarray(image).save(own, "PNG", dpi=(72, 72))
        data.write(own.getvalue())
    return protocol.Observation(
        shape=[*images[0].shape[:2], channels],
        compression_type=protocol.PNG,
        compressed_data=data.getvalue(),
        compressed_channel_mapping=mapping,
    )


@pytest.mark.parametrize(
    ("n_pngs", "channels", "mapping"),
    [(1, 3, ()), (1, 1, ()), (2, 5, ()), (2, 2, (0, 0, 0, 1, 1, 1)), (2, 4, (0, 1, -1, 2, 3, -1))],
)
@pytest.mark.parametrize("size", [(9, 7), (200, 160)])
def test_pillows_pngs_decode_as_in_mlagents_envs(n_pngs, channels, mapping, size):
    from mlagents_envs.rpc_utils import process_pixels

    rng = np.random.default_rng(0)
    message = png_message(
        [rng.integers(99, size=(*size, 3)).cumsum(0).astype(np.uint8) for _ in range(n_pngs)], channels, mapping
    )
    ours = Sensor(message, "2.0.1").read([message])[0]
    stock = process_pixels(message.compressed_data, channels, list(mapping)).transpose(2, 0, 1)
    # A picture's grey is rounded to a byte.
    np.testing.assert_allclose(as_unity_sees(ours), stock, atol=0.5 / 255 if ours.dtype == np.uint8 else 1e-6)


def test_a_greyscale_png_is_one_channel():
    image = np.arange(40 * 36, dtype=np.uint8).reshape(40, 36)
    message = png_message([image], 1)
    np.testing.assert_array_equal(Sensor(message, "2.0.1").read([message]), image[None, None])


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: b"x" + data, lambda data: b""])
def test_a_damaged_png_is_named(damage):
    message = png_message([np.arange(192, dtype=np.uint8).reshape(8, 8, 3)], 3)
    message.name, message.compressed_data = "Eye", damage(message.compressed_data)
    with pytest.raises(UnityError, match="Cannot read the observation 'Eye'"):
        Sensor(message, "2.0.1").read([message])


def test_nan_from_a_sensor_is_refused(editors):
    with pytest.raises(UnityError, match="NaN"):
        editors.env(partial(Still, observations=[np.array([0, np.nan])])).reset()


def test_a_message_may_be_larger_than_grpcs_4_mib(editors):
    image = np.random.default_rng(0).random((3, 500, 400))
    env = editors.env(partial(Still, observations=[image]), {"compressed": False}, census=0)
    np.testing.assert_array_equal(env.reset()[1], image.astype(np.float32))


@pytest.mark.parametrize("name", ["3DBall", "Basic", "GridWorld", "Hallway"])
def test_a_real_players_recording_is_served_as_mlagents_envs_decodes_it(editors, shared, name):
    from mlagents_envs.rpc_utils import behavior_spec_from_proto, steps_from_proto

    path = shared / "unity" / f"Expert{name}.demo"
    brain, infos = read_recording(path)
    spec = behavior_spec_from_proto(brain, infos[0])
    env = editors.env(partial(Recording, path=path), dict_observations=True)
    layout = ActionLayout.of(env.action_space)
    assert (layout.continuous, layout.branches) == tuple(spec.action_spec)

    decoded = env.group.behavior.read_sensors(infos)
    for step, info in enumerate(infos):
        (stock,) = (steps for steps in steps_from_proto([info], spec) if len(steps))
        for ours, theirs in zip(decoded, stock.obs, strict=True):
            np.testing.assert_array_equal(ours[step], theirs[0].transpose(2, 0, 1) if theirs.ndim == 4 else theirs[0])

    end = next((step for step, info in enumerate(infos) if info.done), 50)
    env.reset()
    steps = [env.step(np.zeros((1, *env.action_space.shape))) for _ in range(end)]
    observations, _, dones, (info,) = steps[-1]
    assert dones[0] == infos[end].done
    assert sum(step[1][0] for step in steps) == pytest.approx(sum(info.reward for info in infos[: end + 1]), abs=1e-4)
    last = info["terminal_observation"]["obs_0"] if dones[0] else observations["obs_0"][0]
    np.testing.assert_array_equal(last, decoded[0][end])
