"""Each fast path against the plain torch module."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch as th
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.distributions import Categorical, Normal, TanhTransform, TransformedDistribution

from sb3_foodcollector import FoodCollectorVecEnv
from sb3_foodcollector.common.distributions import HybridDistribution
from sb3_foodcollector.common.extractors import LinearExtractor, ResNetExtractor
from sb3_foodcollector.common.optimizers import Muon
from sb3_foodcollector.common.packed_grids import PackedGrids
from sb3_foodcollector.networks.resnet import Conv, CoordConv
from sb3_foodcollector.networks.transformer import (
    SpatialTransformer,
    TemporalTransformer,
    TransformerLayer,
    sinusoidal_positions,
)
from sb3_foodcollector.spaces import OneHotGrid

CPU = th.device("cpu")
GRID = OneHotGrid((5, 40, 40))


@pytest.fixture(autouse=True)
def _seed():
    th.manual_seed(0)


@pytest.fixture(scope="module")
def views():
    env = FoodCollectorVecEnv(2, seed=0)
    env.reset()
    for _ in range(8):
        views = env.step(np.zeros((6, 4)))[0]
    views[0] = 0  # A frame can be empty.
    return views


def assert_same_outputs_and_gradients(fast, plain, inputs):
    th.testing.assert_close(fast, plain, atol=1e-5, rtol=1e-4)
    direction = th.randn_like(plain)
    for ours, theirs in zip(
        *(th.autograd.grad(each, inputs, direction, materialize_grads=True) for each in (fast, plain)), strict=True
    ):
        th.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ResNetExtractor(GRID),
        lambda: ResNetExtractor(GRID, 20, channels=[8, 8], radial=False),
        lambda: ResNetExtractor(GRID, 8, channels=[8], norm="group"),
        lambda: ResNetExtractor(GRID, 8, channels=[4], pooling="flatten"),
        lambda: ResNetExtractor(GRID, 8, channels=[4, 4], pooling="attention"),
        lambda: LinearExtractor(GRID),
    ],
)
@pytest.mark.parametrize("device", ["cpu", *["cuda"] * th.cuda.is_available()])
def test_packed_grids_give_the_dense_features_and_gradients(views, make, device, monkeypatch):
    monkeypatch.setattr(th.backends.cudnn, "allow_tf32", False)
    extractor = make().to(device)
    fast = extractor.forward_packed(PackedGrids.pack(views, th.device(device)))
    plain = extractor(th.tensor(views, device=device).float())
    assert plain.any()
    assert_same_outputs_and_gradients(fast, plain, list(extractor.parameters()))


@pytest.mark.parametrize("stride", [1, 2, 4])
def test_a_1x1_convolution_on_few_channels_is_torchs_in_double_precision(stride):
    conv = Conv(5, 16, 1, stride)
    maps = th.randn(6, 5, 10, 9).contiguous(memory_format=th.channels_last).requires_grad_()
    plain = nn.functional.conv2d(maps.double(), conv.weight.double(), conv.bias.double(), stride).float()
    assert_same_outputs_and_gradients(conv(maps), plain, [maps, *conv.parameters()])


@th.no_grad()
@pytest.mark.parametrize(("centred", "least", "most"), [(False, 0.05, 0.3), (True, 0.6, 1)])
def test_centred_attention_starts_on_the_middle_of_the_map(views, centred, least, most):
    extractor = ResNetExtractor(GRID, 32, [16], [4], norm="batch", pooling="attention", centred_attention=centred)
    attention, calls = extractor.head.layers[-1].attention, []
    attention.register_forward_pre_hook(lambda _, arguments: calls.append(arguments))
    extractor(th.tensor(views).float())
    on_cells = attention.weights(*calls[0]).mean(dim=(0, 1, 2))[:100].reshape(10, 10)
    assert least < on_cells[3:7, 3:7].sum() < most


def test_input_gain_scales_the_frame_and_not_the_coordinates(views):
    extractors = []
    for gain in (1, 20):
        th.manual_seed(0)
        extractors.append(ResNetExtractor(GRID, 8, [4], pooling="flatten", input_gain=gain))
    plain, steep = (extractor.resnet[0].main[0] for extractor in extractors)
    th.testing.assert_close(steep(th.tensor(views).float()), plain(20 * th.tensor(views).float()), atol=1e-4, rtol=0)


@th.no_grad()
def test_the_table_follows_any_change_of_weights(views):
    extractor, packed = ResNetExtractor(GRID), PackedGrids.pack(views, CPU)
    extractor.forward_packed(packed)
    extractor.head.weight.data.mul_(2)
    th.testing.assert_close(extractor.forward_packed(packed), extractor(th.tensor(views).float()))


@given(shape=st.tuples(st.integers(1, 4), st.integers(1, 9), st.integers(1, 9)), seed=st.integers(0, 99))
def test_packing_loses_nothing_at_any_grid_size(shape, seed):
    owners = np.random.default_rng(seed).integers(-2, shape[0], (3, 1, *shape[1:]))
    grids = (owners == np.arange(shape[0])[:, None, None]).astype(np.uint8)
    packed = PackedGrids.pack(grids, CPU)
    assert np.array_equal(packed.dense(), grids)
    table = th.randn(grids[0].size, 3)
    assert th.equal(packed._max_rows_over_all_cells(table), packed.max_rows(table))
    assert np.array_equal(packed.sum_rows(th.eye(grids[0].size)), grids.reshape(3, -1))


def test_frames_that_are_not_one_hot_are_not_packed(views):
    crowded = views.copy()
    crowded[1, :2, 0, 0] = 1
    assert [PackedGrids.pack(grids, CPU) for grids in (crowded, views * 2, views.astype(np.float32))] == [None] * 3


@pytest.mark.parametrize(("kernel_size", "stride"), [(1, 1), (3, 1), (3, 2)])
def test_coordconv_equals_a_convolution_over_appended_coordinates(kernel_size, stride):
    layer, maps = (
        CoordConv(3, 4, (7, 9), kernel_size, stride, radial=False, bias=True),
        th.randn(2, 3, 7, 9, requires_grad=True),
    )
    x, y = th.linspace(-1, 1, 9).expand(2, 1, 7, 9), th.linspace(-1, 1, 7)[:, None].expand(2, 1, 7, 9)
    assert_same_outputs_and_gradients(
        layer(maps), nn.Conv2d.forward(layer.conv, th.cat([maps, x, y], dim=1)), [maps, *layer.parameters()]
    )


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize(("length", "n_queries"), [(5, 5), (5, 1), (1, 1), (50, 50)])
def test_the_transformer_layer_equals_torchs(norm_first, length, n_queries):
    ours, reference = (
        TransformerLayer(12, 3, 20, 0.0, norm_first),
        nn.TransformerEncoderLayer(12, 3, 20, 0.0, batch_first=True, norm_first=norm_first),
    )
    for parameter in ours.parameters():
        nn.init.normal_(parameter, std=0.5)
    attention, weights = ours.attention, {}
    twins = {
        "self_attn.out_proj": attention.output,
        "linear1": ours.feedforward[0],
        "linear2": ours.feedforward[3],
        "norm1": ours.attention_norm,
        "norm2": ours.feedforward_norm,
    }
    for kind in ("weight", "bias"):
        weights[f"self_attn.in_proj_{kind}"] = th.cat(
            [getattr(part, kind) for part in (attention.query, attention.key, attention.value)]
        )
        weights |= {f"{name}.{kind}": getattr(twin, kind) for name, twin in twins.items()}
    tokens = th.randn(4, length, 12, requires_grad=True)
    plain = th.func.functional_call(reference, weights, tokens, strict=True)[:, -n_queries:]
    assert_same_outputs_and_gradients(ours(tokens, n_queries), plain, [tokens, *ours.parameters()])


def test_positions_follow_the_formula():
    angle = 3 / 10_000 ** (4 / 8)
    assert sinusoidal_positions(5, 8)[3, 4:6].tolist() == pytest.approx([np.sin(angle), np.cos(angle)])


@pytest.mark.parametrize("squashed", [False, True])
def test_the_hybrid_log_probability_is_the_sum_of_its_parts(squashed):
    mean, log_std, logits = th.randn(50, 3) / 2, th.tensor([-1.0, -0.5, -2.0]), [th.randn(50, 2), th.randn(50, 5)]
    distribution = HybridDistribution(mean, log_std, logits, squashed)
    actions, gaussian = distribution.sample(), Normal(mean, log_std.exp())
    continuous = (
        TransformedDistribution(gaussian, TanhTransform()).log_prob(actions[:, :3].tanh())
        if squashed
        else gaussian.log_prob(actions[:, :3])
    )
    branches = [Categorical(logits=each) for each in logits]
    th.testing.assert_close(
        distribution.log_prob(actions),
        continuous.sum(1) + branches[0].log_prob(actions[:, 3]) + branches[1].log_prob(actions[:, 4]),
        atol=1e-3,
        rtol=0,
    )
    th.testing.assert_close(
        distribution.entropy(), gaussian.entropy().sum(1) + branches[0].entropy() + branches[1].entropy()
    )
    assert th.equal(distribution.mode()[:, 4], logits[1].argmax(1).float())


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: ResNetExtractor(GRID), GRID.shape),
        (lambda: ResNetExtractor(GRID, 8, [4, 8], [1, 2], 3, "batch", False, "flatten"), GRID.shape),
        (lambda: TemporalTransformer(4, 8, 1, 2, 16, 0.0, True, "last"), (4, 8)),
        (lambda: TemporalTransformer(3, 8, 2, 2, 16, 0.0, False, "mean"), (3, 8)),
    ],
)
def test_networks_export_at_opset_9(tmp_path, make, shape):
    network, path, batch = make().eval(), tmp_path / "network.onnx", th.rand(3, *shape).round()
    th.onnx.export(
        network, (batch[:1],), path, input_names=["x"], dynamic_axes={"x": {0: "batch"}}, opset_version=9, dynamo=False
    )
    assert not {node.op_type for node in onnx.load(path).graph.node} & {"Mod", "Loop", "GRU"}
    (exported,) = onnxruntime.InferenceSession(path).run(None, {"x": batch.numpy()})
    np.testing.assert_allclose(exported, network(batch).detach(), atol=1e-4)


@pytest.mark.parametrize("shape", [(16, 8), (8, 4, 3, 3)])
def test_muon_moves_a_matrix_along_its_polar_factor_and_the_rest_as_adam_does(shape):
    matrix, bias, twin = (nn.Parameter(th.zeros(size)) for size in (shape, 5, 5))
    gradient, bias.grad = th.randn(shape), th.randn(5)
    matrix.grad, twin.grad = gradient.clone(), bias.grad.clone()
    Muon([matrix, bias], lr=1).step()
    th.optim.Adam([twin], lr=1, eps=1e-5).step()
    left, _, right = th.linalg.svd(gradient.flatten(1), full_matrices=False)
    assert th.cosine_similarity(-matrix.flatten(), (left @ right).flatten(), dim=0) > 0.97
    assert matrix.square().mean().sqrt().item() == pytest.approx(0.7, rel=0.2)
    th.testing.assert_close(bias, twin)


@pytest.mark.parametrize("options", [{}, {"class_only": True}, {"pooling": "mean"}])
@pytest.mark.parametrize("positions", [False, True])
def test_spatial_attention_knows_where_a_cell_is_only_from_its_position(options, positions):
    network, cells = SpatialTransformer(9, 4, 8, positions=positions, **options), th.randn(2, 9, 4)
    assert th.allclose(network(cells), network(cells.flip(1)), atol=1e-5) != positions
