"""The backward ops of threshold and background_replace, against torch's autograd in float64."""

import itertools
import random

import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.testing import CompileCounterWithBackend

from tests.contract.support import (
    FLOATS,
    INF,
    NAN,
    assert_equal,
    assert_rounded_once,
    assert_same_bits,
    awkward_size,
    name,
    on,
    random_bits,
    restrided,
)
from torch_ascend_ops import background_replace, cv, threshold

every_float = pytest.mark.parametrize("dtype", FLOATS, ids=name)


def gradients(device, function, inputs, upstream, wanted=None):
    wanted = wanted or [True] * len(inputs)
    moved = [on(device, x).requires_grad_(needed) for x, needed in zip(inputs, wanted, strict=True)]
    leaves = [x for x in moved if x.requires_grad]
    return [x.cpu() for x in torch.autograd.grad(function(*moved), leaves, on(device, upstream))]


def formula(background, source, mask):
    return source * mask + background * (1 - mask)


@every_float
@pytest.mark.parametrize("level", [0.0, 1e-30, -1e-30, 0.1, 0.3, 1e5, -INF, NAN])
def test_threshold_passes_the_gradient_of_exactly_what_it_kept(device, level, dtype):
    near = torch.tensor(level).to(dtype)
    neighbours = [near.nextafter(torch.tensor(end, dtype=dtype)) for end in (-INF, INF)]
    special = torch.tensor([0.0, -0.0, INF, -INF, NAN], dtype=dtype)
    x = torch.cat([torch.stack([near, *neighbours]), special, random_bits((61,), dtype)])
    exact = x if dtype == torch.float64 else x.float()
    above, at_most = exact > level, exact <= level
    upstream = torch.randn(x.shape).to(dtype)
    upstream[::4] = NAN  # a closed gate gives 0 all the same

    def cv_type(type):
        return lambda x: cv.threshold(x, level, 7, type)[1]

    for function, kept in [
        (lambda x: threshold(x, level, 7), ~at_most),
        (lambda x: threshold(x.clone(), level, 7, inplace=True), ~at_most),
        (cv_type(cv.THRESH_BINARY), above & at_most),
        (cv_type(cv.THRESH_TRUNC), ~above),
        (cv_type(cv.THRESH_TOZERO), above),
        (cv_type(cv.THRESH_TOZERO_INV), at_most),
    ]:
        assert_equal(gradients(device, function, [x], upstream)[0], upstream.where(kept, 0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name)
def test_threshold_in_any_layout(device, dtype):
    rng = random.Random(0)
    for _ in range(25):
        shape = [awkward_size(rng, 40) for _ in range(rng.randrange(4))]
        x = restrided(torch.randn(shape).to(dtype), rng)
        distinct = [rng.choice([1, size]) for size in shape]
        upstream = restrided(torch.randn(distinct).to(dtype), rng).expand(shape)
        (actual,) = gradients(device, lambda x: threshold(x, 0.25, 3), [x], upstream)
        assert_equal(actual, upstream.where(x > 0.25, 0))


def test_a_symbolic_threshold_is_not_baked_into_the_gradient():
    torch.compiler.reset()
    backend = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(
        lambda x: threshold(x, x.shape[0] / 2, 0.0), backend=backend, fullgraph=True, dynamic=True
    )
    for size in (6, 9):
        x, upstream = torch.arange(float(size)), torch.ones(size)
        expected = gradients("cpu", lambda x: F.threshold(x, len(x) / 2, 0), [x], upstream)
        assert_equal(gradients("cpu", compiled, [x], upstream), expected)
    assert backend.frame_count == 1


def check_blend(device, shapes, dtype=torch.float32, wanted=None, layout=lambda x: x, lone=False):
    """With small multiples of 1/4, float32 sums are exact in any order."""
    background, source, mask = (torch.randint(5, shape) / 4 for shape in shapes)
    upstream = torch.randint(-2, 3, () if lone else source.shape).to(dtype)
    inputs = [layout(x.to(dtype)) for x in (background, source, mask)]
    upstream = layout(upstream).expand(source.shape)
    exact = gradients("cpu", formula, [x.double() for x in inputs], upstream.double(), wanted)
    actual = gradients(device, background_replace, inputs, upstream, wanted)
    assert_equal(actual, [x.to(dtype) for x in exact])


@pytest.mark.parametrize("shape", [(2, 700, 3), (2, 3, 2101)], ids=name)
def test_blend_sums_over_every_pair_of_broadcasts(device, shape):
    forms = list(itertools.product(*((1, size) for size in shape)))
    for background, mask in itertools.product(forms, repeat=2):
        check_blend(device, (background, shape, mask))


@pytest.mark.parametrize("wanted", list(itertools.product([False, True], repeat=3))[1:], ids=name)
def test_blend_gives_any_choice_of_gradients(device, wanted):
    for background in [(3,), (2, 9, 3)]:
        check_blend(device, (background, (2, 9, 3), (2, 9, 1)), wanted=wanted)


@every_float
def test_blend_in_any_layout(device, dtype):
    rng = random.Random(1)
    for _ in range(15):
        shape = [awkward_size(rng, 17) for _ in range(rng.randrange(5))]
        background, mask = ([rng.choice([1, size]) for size in shape] for _ in range(2))
        shapes = background[rng.randint(0, len(shape)) :], shape, mask
        check_blend(device, shapes, dtype, None, lambda x: restrided(x, rng), rng.random() < 0.3)


@pytest.mark.parametrize(
    "shapes",
    [
        ((3,), (2, 150, 201, 3), (2, 150, 201, 1)),
        ((3, 1, 1), (2, 3, 150, 201), ()),
        ((5, 7), (3001, 5, 7), (3001, 1, 1)),
        ((2, 1) * 4 + (2,), (2,) * 9, (1, 2) * 4 + (1,)),
        ((3,), (0, 5, 3), (5, 1)),
    ],
    ids=name,
)
def test_blend_sums_of_very_many_terms_and_of_none(device, shapes):
    check_blend(device, shapes, torch.float16)


@pytest.mark.parametrize("mask_dtype", [torch.bool, torch.uint8, *FLOATS], ids=name)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float64], ids=name)
def test_blend_with_a_mask_of_any_dtype(device, dtype, mask_dtype):
    background, source, upstream = torch.rand(3, 2, 3, 5, 7).to(dtype)
    scale = 255 if mask_dtype == torch.uint8 else 1
    mask = ((torch.rand(2, 5, 7) * 2 - 1).relu() * scale).to(mask_dtype)
    wanted = [True, True, mask.is_floating_point()]
    actual = gradients(device, background_replace, [background, source, mask], upstream, wanted)
    exact = gradients(
        "cpu",
        lambda background, source, mask: formula(background, source, mask[:, None] / scale),
        [x.double() for x in (background, source, mask)],
        upstream.double(),
        wanted,
    )
    for gradient, expected, rounded_to in zip(
        actual, exact, (dtype, dtype, mask_dtype), strict=False
    ):
        if dtype == rounded_to == torch.float64:
            torch.testing.assert_close(gradient, expected, rtol=1e-13, atol=1e-13)
        else:
            assert gradient.dtype == rounded_to
            once = torch.finfo(rounded_to).eps / 2
            torch.testing.assert_close(gradient.double(), expected, rtol=once, atol=1e-6)


def test_blend_sums_have_the_same_bits_on_any_number_of_threads_or_cores(device, monkeypatch):
    inputs = torch.rand(3), torch.rand(3, 101, 201, 3), torch.rand(101, 201, 1)
    upstream, threads, runs = torch.randn(3, 101, 201, 3), torch.get_num_threads(), []
    try:
        for count in (1, 3, 7):
            torch.set_num_threads(count)
            monkeypatch.setenv("ASCEND_SIM_CORES", str(count))
            runs.append(gradients(device, background_replace, inputs, upstream))
    finally:
        torch.set_num_threads(threads)
    exact = gradients("cpu", formula, [x.double() for x in inputs], upstream.double())
    for expected, first, *others in zip(exact, *runs, strict=True):
        assert_rounded_once(first, expected, torch.float32, 2e-4)
        for other in others:
            assert_same_bits(other, first)


@pytest.mark.parametrize("in_dims", [(0, 0, 0), (None, 0, None), (0, None, 0)], ids=name)
def test_blend_gradients_per_sample(in_dims):
    shapes = (3,), (4, 5, 3), (4, 5, 1)
    inputs = [torch.rand((2,) * (dim == 0) + s) for s, dim in zip(shapes, in_dims, strict=True)]

    def per_sample(function):
        loss = torch.func.grad(lambda *x: function(*x).square().sum(), argnums=(0, 1, 2))
        return torch.vmap(loss, in_dims)(*inputs)

    torch.testing.assert_close(per_sample(background_replace), per_sample(formula))
