import numpy as np
import pytest
import torch as th
from stable_baselines3.common.torch_layers import NatureCNN

from sb3_foodcollector.common.acting import encode
from sb3_foodcollector.common.frames import to_frames
from sb3_foodcollector.common.packed_grids import PackedGrids
from sb3_foodcollector.spaces import OneHotGrid


@pytest.mark.parametrize("shape", [(5, 40, 40), (2, 39, 47)])
def test_the_plain_cnn_on_packed_grids_equals_itself_on_dense_ones(monkeypatch, shape):
    th.manual_seed(0)
    space = OneHotGrid(shape)
    extractor = NatureCNN(space, 16, normalized_image=True).double()
    cells = np.random.default_rng(0).integers(4 * shape[0], size=(6, 1, *shape[1:]))
    grids = (cells == np.arange(shape[0])[:, None, None]).astype(np.uint8)
    grids[2] = 0
    monkeypatch.delattr(PackedGrids, "dense")
    packed = encode(extractor, to_frames(grids, space, th.device("cpu")), space, False)
    results = [
        [features, *th.autograd.grad(features.square().sum(), list(extractor.parameters()))]
        for features in (packed, extractor(th.tensor(grids).double()))
    ]
    th.testing.assert_close(*results)
