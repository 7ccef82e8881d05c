"""How long training will take."""

import copy
import time

import numpy as np
import torch as th

from sb3_foodcollector.common.frames import to_frames
from sb3_foodcollector.common.ppo import MemoryPPO
from sb3_foodcollector.common.rollout_buffer import History

_SAMPLE_DECISIONS = 16


def estimate_seconds(model: MemoryPPO, steps: int) -> float:
    """From the time of one small minibatch on a copy of the policy. It leaves out the env and the optimiser."""
    policy, space = copy.deepcopy(model.policy), model.observation_space
    assert space.shape is not None
    decisions = th.arange(_SAMPLE_DECISIONS, device=model.device)[:, None]
    stride = 1 if model.minibatch_by == "agent" else policy.window
    windows = stride * decisions + th.arange(policy.window, device=model.device)
    n_frames = int(windows.max()) + 1
    frames = to_frames(np.zeros((n_frames, *space.shape), space.dtype), space, model.device)
    history = History(frames, policy.initial_state(n_frames).previous_action, windows)
    for _ in range(2):  # The first pass pays for setting up.
        start = time.perf_counter()
        distribution, values, _ = policy.replay(history)
        forward = time.perf_counter() - start
        (distribution.mode().sum() + values.sum()).backward()
        both = time.perf_counter() - start
    return steps * (forward + model.n_epochs * both) / _SAMPLE_DECISIONS
