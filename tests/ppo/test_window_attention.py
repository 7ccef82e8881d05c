import pytest
import torch as th

from sb3_foodcollector.common.window_attention import can_share_frames, transform_windows
from sb3_foodcollector.networks.transformer import TemporalTransformer

PLAIN = {"n_layers": 1, "dropout": 0.0, "norm_first": True, "pooling": "last"}


@pytest.mark.parametrize(
    ("window", "width", "n_heads", "positions"), [(2, 6, 1, True), (9, 24, 4, True), (4, 8, 2, False)]
)
def test_shared_frames_give_the_outputs_and_gradients_of_gathered_windows(window, width, n_heads, positions):
    th.manual_seed(0)
    transformer = TemporalTransformer(window, width, n_heads=n_heads, feedforward=10, positions=positions, **PLAIN)
    for parameter in transformer.parameters():
        parameter.data += 0.3 * th.randn_like(parameter)
    tokens, windows = (1 + th.randn(12, width)).requires_grad_(), th.randint(12, (20, window + 1))[:, 1:]
    assert can_share_frames(transformer, tokens, windows)
    direction, results = th.randn(20, width), []
    for outputs in (transform_windows(transformer, tokens, windows), transformer(tokens[windows])):
        inputs = [tokens, *transformer.parameters()]
        results.append((outputs, *th.autograd.grad(outputs, inputs, direction, materialize_grads=True)))
    th.testing.assert_close(*results, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("change", [{"n_layers": 2}, {"dropout": 0.1}, {"norm_first": False}, {"pooling": "mean"}])
def test_other_transformers_take_the_plain_path(change):
    transformer = TemporalTransformer(4, 8, n_heads=2, feedforward=8, **PLAIN | change)
    assert not can_share_frames(transformer, th.zeros(6, 8), th.zeros(3, 4, dtype=th.long))
