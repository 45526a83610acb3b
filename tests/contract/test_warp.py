import math
import random

import pytest
import torch

from tests.contract.sampling import (
    MODES,
    PADDINGS,
    assert_sampled,
    both_ranks,
    dense_warp,
    every_mode,
    random_image,
    random_matrix,
    smooth_flow,
    warped_positions,
)
from tests.contract.support import FLOATS, INF, NAN, awkward_size, name, restrided, run
from torch_ascend_ops import warp

both_indexings = pytest.mark.parametrize("indexing", ["xy", "ij"])


def check(device, input, flow=None, matrix=None, **options):
    actual = run(device, warp, input, flow, matrix, **options)
    exact = dense_warp(input, flow, matrix, **options)
    divides = matrix is not None and matrix.shape[-1] == matrix.shape[-2]
    error = 3e-6 + 5e-7 * sum(actual.shape[2:]) * divides
    assert_sampled(actual, exact, input.dtype, options.get("mode"), error)


@both_ranks
@both_indexings
@every_mode
@pytest.mark.parametrize("source", ["flow", "affine", "projective", "affine and flow"])
def test_every_source(device, rank, indexing, mode, source):
    input, size = torch.rand(2, 3, *(5, 7, 9)[-rank:]), (4, 6, 11)[-rank:]
    flow = smooth_flow(2, size) if "flow" in source else None
    matrix = None if source == "flow" else random_matrix(rank, 2, projective=source == "projective")
    check(device, input, flow, matrix, size=size, mode=mode, indexing=indexing, fill=0.5)


@pytest.mark.parametrize("seed", range(30))
def test_any_shape_layout_and_dtype(device, seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    rank, dtype = rng.choice([2, 3]), [*FLOATS, torch.uint8, torch.int16][seed % 6]
    largest = {2: 50, 3: 12}[rank]
    batch, channels = rng.randint(1, 3), awkward_size(rng, rng.choice([4, 20]))
    input = random_image(dtype, batch, channels, *(awkward_size(rng, largest) for _ in range(rank)))
    size = [awkward_size(rng, largest) for _ in range(rank)]
    flow = smooth_flow(rng.choice([1, batch]), size).to(dtype if dtype in FLOATS else torch.float32)
    matrix = random_matrix(rank, *rng.choice([(), (1,), (batch,)]), projective=rng.random() < 0.3)
    flow, matrix = restrided(flow, rng), restrided(matrix.to(rng.choice(FLOATS)), rng)
    options = {"mode": rng.choice(MODES[1:]), "padding_mode": rng.choice(PADDINGS), "size": size}
    sources = rng.choice([(flow, None), (None, matrix), (flow, matrix)])
    check(device, restrided(input, rng), *sources, indexing=rng.choice(["xy", "ij"]), **options)


@pytest.mark.parametrize("shape", [(1, 3, 101, 233), (1, 1, 21, 35, 43)], ids=name)
def test_many_tiles(device, shape):
    flow, matrix = smooth_flow(1, shape[2:]), random_matrix(len(shape) - 2)
    input = torch.rand(shape)
    positions = warped_positions(flow, matrix, shape[2:])
    grid = positions * 2 / (torch.tensor(shape[:1:-1]) - 1) - 1
    exact = torch.nn.functional.grid_sample(input.double(), grid, align_corners=True)
    assert_sampled(run(device, warp, input, flow, matrix), exact, input.dtype, "bilinear")


def test_worked_examples(device):
    image = torch.tensor([[[[1.0, 2, 3], [4, 5, 6]]]])
    first_component = torch.tensor([1.0, 0]).view(1, 2, 1, 1).expand(1, 2, 2, 3)
    assert run(device, warp, image, first_component)[0, 0].tolist() == [[2, 3, 0], [5, 6, 0]]
    down = run(device, warp, image, first_component, indexing="ij")
    assert down[0, 0].tolist() == [[4, 5, 6], [0, 0, 0]]
    swap = torch.tensor([[0.0, 1, 0], [1, 0, 0]])
    assert run(device, warp, image, None, swap, size=(3, 2)).equal(image.mT)
    halve = torch.diag(torch.tensor([1.0, 1, 2]))
    assert run(device, warp, image, None, halve)[0, 0, 0].tolist() == [1, 1.5, 2]


@both_ranks
def test_a_label_map_is_shifted_exactly(device, rank):
    labels = torch.randint(-(2**31), 2**31, (1, 1, *(5, 7, 9)[-rank:]), dtype=torch.int32)
    matrix = torch.eye(rank, rank + 1)
    matrix[0, -1] = 2.2
    actual = run(device, warp, labels, None, matrix, mode="nearest", padding_mode="wrap")
    assert actual.equal(labels.roll(-2, -1))


@pytest.mark.parametrize("rows", [2, 3])
def test_positions_are_right_across_a_wide_image(device, rows):
    width = 8192
    # A triangle wave with a slope of 1 shows a position's error, and float32 resolves it finely.
    input = (torch.arange(width) % 16 - 8).abs().float().expand(1, 1, 2, width)
    cos, sin = math.cos(0.01), math.sin(0.01)
    matrix = torch.tensor([[cos, -sin, 0.3], [0, 0, 0.5], [1e-6, 0, 1]], dtype=torch.float64)[:rows]
    x = warped_positions(None, matrix, (3, width))[..., 0]
    actual = run(device, warp, input, None, matrix, size=(3, width), padding_mode="wrap")
    torch.testing.assert_close(actual[0].double(), (x % 16 - 8).abs(), rtol=0, atol=0.002)


@every_mode
def test_what_is_not_finite_reads_the_fill(device, mode):
    input, flow = torch.ones(1, 1, 9, 9), torch.full((1, 2, 1, 4), 3.0)
    flow[0, 0, 0, :3] = torch.tensor([NAN, INF, -INF])
    assert run(device, warp, input, flow, mode=mode, fill=7).flatten().tolist() == [7, 7, 7, 1]
    horizon = torch.tensor([[0.0, 0, 3], [0, 0, 3], [1, 0, 0]])
    actual = run(device, warp, input, None, horizon, size=(1, 2), mode=mode, fill=7)
    assert actual.flatten().tolist() == [7, 1]
    assert run(device, warp, input, None, horizon * NAN, mode=mode, fill=7).eq(7).all()


@both_ranks
@pytest.mark.filterwarnings("ignore")
def test_matches_monai(device, rank):
    from monai.networks.blocks import Warp

    input, flow = torch.rand(2, 2, *(6, 7, 9)[-rank:]), smooth_flow(2, (6, 7, 9)[-rank:])
    actual = run(device, warp, input, flow, padding_mode="border", indexing="ij")
    torch.testing.assert_close(actual, Warp()(input, flow))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("projective", [False, True])
def test_matches_kornia(device, projective):
    from kornia.geometry.transform import warp_affine, warp_perspective

    input, matrix = torch.rand(2, 3, 17, 19), random_matrix(2, 2, projective=True)
    matrix[:, 2] = matrix[:, 2] if projective else torch.tensor([0, 0, 1])
    forward = matrix.double().inverse()  # Kornia's matrices map the input to the output
    theirs, rows = (warp_perspective, 3) if projective else (warp_affine, 2)
    expected = theirs(input.double(), forward[:, :rows], (15, 21))
    actual = run(device, warp, input, None, matrix[:, :rows], size=(15, 21))
    torch.testing.assert_close(actual, expected.float())


def test_empty(device):
    input, matrix = torch.rand(2, 3, 4, 5), torch.eye(3)
    assert run(device, warp, input, None, matrix, size=(0, 2)).shape == (2, 3, 0, 2)
    assert run(device, warp, input[:0], torch.rand(1, 2, 3, 3), matrix).shape == (0, 3, 3, 3)


@pytest.mark.parametrize(
    ("flow", "matrix", "size", "message"),
    [
        (None, None, None, "flow or matrix must be given"),
        ((3, 4, 5, 2), None, None, r"flow must be \(N,2,H,W\) .* \[3, 4, 5, 2\]"),
        ((2, 2, 4, 5), None, None, r"flow must have a batch size of 1 or that of input \(3\)"),
        ((3, 2, 4, 5), None, (5, 4), r"size must be that of flow \[4, 5\], but got \[5, 4\]"),
        (None, (3, 4), None, r"matrix must be \(2,3\) or \(3,3\).* \[3, 4\]"),
        (None, (6,), None, "matrix must be"),
        (None, (2, 2, 3), None, "matrix must have a batch size of 1 or that of input"),
        (None, (2, 3), (3, 1, 4, 5), "size must have 2 numbers"),
        (None, (2, 3), (-1, 5), "size must not be negative"),
    ],
)
def test_bad_arguments(device, flow, matrix, size, message):
    tensors = [shape and torch.rand(shape) for shape in ((3, 1, 4, 5), flow, matrix)]
    with pytest.raises((RuntimeError, ValueError), match=f"warp: {message}"):
        run(device, warp, *tensors, size=size)


def test_bad_dtypes(device):
    input = torch.rand(1, 1, 3, 3)
    with pytest.raises(RuntimeError, match=r"warp: matrix must be float32.* got int64"):
        run(device, warp, input, None, torch.eye(3).long())
    with pytest.raises(RuntimeError, match=r"warp: flow must have the dtype of input.* float16"):
        run(device, warp, input, torch.rand(1, 2, 3, 3).half())
