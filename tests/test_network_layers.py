"""The network's architecture, its fused kernels, and its export."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from traitfuse.matchers.hand_network import HandNetwork
from traitfuse.training.network import products, running
from traitfuse.training.network.densenet import Attention
from traitfuse.training.network.embedder import Embedder
from traitfuse.training.network.export import exported
from traitfuse.training.network.lessons import Softmax
from traitfuse.training.network.loop import teach
from traitfuse.training.network.machine import Machine


def network(channels, **given):
    """With normalisations that are not the identity, as they are at the start."""
    torch.manual_seed(0)
    settings = HandNetwork(given, {}).settings
    made = Embedder(settings, channels)
    for norm in (each for each in made.modules() if isinstance(each, torch.nn.BatchNorm2d)):
        for values in (norm.weight, norm.running_var):
            values is None or values.data.uniform_(0.5, 1.5)
        for values in (norm.bias, norm.running_mean):
            values is None or values.data.normal_(0, 0.2)
    return made, settings


def size(module):
    return sum(each.numel() for each in module.parameters())


def test_the_published_architecture():
    both, _ = network(3, loss="softmax")
    assert [len(block.stages) // 2 for block in both.body.blocks] == [3, 6, 12, 8]
    assert (both.width, size(both)) == (255, 345_209)
    assert size(network(3, loss="softmax", attention=False)[0]) == size(both) - 3
    assert size(network(3, loss="softmax", separable=False)[0]) > 1.5 * size(both)


def test_attention_lets_one_channel_weigh_its_neighbour():
    attention, x = Attention(3), torch.zeros(2, 3, 4, 4)
    x[1, 0] = 1
    first, second = attention(x).flatten(1)
    assert first[1] != second[1] and first[2] == second[2]


@given(st.integers(1, 4), st.integers(1, 20), st.integers(1, 3), st.booleans())
def test_products_equal_numpys(fours, depth, vectors, add):
    rng, rows, width = np.random.default_rng(depth), 4 * fours, 16 * vectors
    a, b, out = (
        rng.normal(size=shape).astype(np.float32)
        for shape in ((depth, rows), (depth, width), (rows, width + 5))
    )
    wanted = out.copy()
    wanted[:, :width] = a.T @ b + add * out[:, :width]
    tables = products.places(rows, 1), products.places(depth, rows)
    products.product(a.ravel(), *tables, b, out.ravel(), width + 5, add)
    assert np.allclose(out, wanted, atol=1e-4)


def test_filters_equal_numpys():
    rng = np.random.default_rng(0)
    framed, back = rng.normal(size=(2, 4, 10, 32)).astype(np.float32)
    taps, out = rng.normal(size=(9, 32)).astype(np.float32), np.empty((16, 32), np.float32)
    windows = np.array([framed[y : y + 2, x : x + 8] for y in range(3) for x in range(3)])
    products.filtered(framed.reshape(-1, 32), taps, 8, out)
    assert np.allclose(out, np.einsum("tyxc,tc->yxc", windows, taps).reshape(16, 32), atol=1e-4)
    wanted = taps + np.einsum("tyxc,yxc->tc", windows, back[1:-1, 1:-1])
    products.add_tap_gradients(framed.reshape(-1, 32), back.reshape(-1, 32), 8, 2, taps)
    assert np.allclose(taps, wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("channels", "cores", "settings"),
    [
        (3, 1, {"loss": "softmax", "blocks": (2, 1, 1, 2)}),
        (1, 2, {"blocks": (1, 2), "bottleneck": 1}),
        (5, 7, {"blocks": (1,), "filters": 24, "attention": True, "dimensions": 19}),
    ],
)
def test_fused_training_equals_plain_autograd(channels, cores, settings, monkeypatch):
    monkeypatch.setattr(running, "cores", lambda: cores)
    ours, _ = network(channels, **settings)
    plain = copy.deepcopy(ours).double()
    plain.body.fuse = False
    for images in (3, 3, 2):  # the second batch reuses the first one's memory
        x = torch.randn(images, channels, 128, 128) + torch.randn(images, channels, 1, 1)
        found, wanted = ours(x), plain(x.double())
        assert torch.allclose(found.double(), wanted, atol=1e-3)
        weights = torch.randn(found.shape)
        (found * weights).sum().backward()
        (wanted * weights).sum().backward()
    for (name, a), b in zip(ours.named_parameters(), plain.parameters(), strict=True):
        assert (a.grad - b.grad).norm() < 0.02 * b.grad.norm(), name  # a few ReLUs tip over
    for (name, a), b in zip(ours.named_buffers(), plain.buffers(), strict=True):
        assert "tracked" in name or torch.allclose(a.double(), b, atol=1e-4), name


@pytest.mark.parametrize(
    ("channels", "settings"),
    [
        (1, {}),
        (3, {"loss": "softmax"}),
        (5, {"loss": "softmax", "blocks": (1, 2), "separable": False}),
        (2, {"blocks": (1, 1, 1), "attention": True, "filters": 24, "dimensions": 19}),
    ],
)
def test_onnx_gives_pytorchs_embeddings(channels, settings):
    made, settings = network(channels, **settings)
    x = torch.randn(1, channels, 128, 128) + torch.randn(1, channels, 1, 1)
    with torch.no_grad():
        wanted = torch.nn.functional.normalize(made.eval()(x))[0].permute(1, 2, 0)
    found = HandNetwork(settings.model_dump(), exported(made)).embed(x[0].numpy())
    assert np.allclose(found, wanted.numpy(), atol=1e-4)


@pytest.mark.parametrize("bf16", [False, True])
def test_channels_last_training_learns_and_resumes(bf16, monkeypatch, tmp_path):
    """The path of a GPU, on the CPU."""
    monkeypatch.setattr(Machine, "of", lambda _: Machine(torch.device("cpu"), bf16, False))
    planes = np.random.default_rng(0).normal(size=(2, 1, 128, 128)).astype(np.float16)
    planes[1] = planes[1].cumsum(axis=1)

    def trained(**options):
        made, _ = network(1, loss="softmax", blocks=(1,), bottleneck=1, separable=False)
        return teach(Softmax(made, made.width, planes, np.arange(2)), 8, **options)

    def stop(step, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(checkpoint=tmp_path / "a.checkpoint", progress=stop)
    whole, resumed = trained(), trained(checkpoint=tmp_path / "a.checkpoint")
    assert [step[0] for step in whole.log] == [step[0] for step in resumed.log]
    assert whole.log[-1][0] < whole.log[0][0]
