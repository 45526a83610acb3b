"""MONAI's and Kornia's unchanged code under the drop-in."""

import contextlib
from pathlib import Path

import kornia
import nibabel
import pytest
import torch
from monai.data import MetaTensor
from monai.networks.blocks import Warp
from monai.transforms import Spacing
from skimage import data
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import torch_ascend_ops as ops
from tests.integration.calls import our_ops_called, output_and_gradients

pytestmark = pytest.mark.filterwarnings("ignore:monai.networks.blocks.Warp")


def test_a_meta_tensor_keeps_its_type():
    with ops.patch():
        result = torch.nn.Threshold(0.5, 0)(MetaTensor(torch.rand(1, 2, 2), meta={"patient": 7}))
    assert isinstance(result, MetaTensor) and result.meta["patient"] == 7


@pytest.mark.parametrize(
    ("make_function", "shapes"),
    [
        (Warp, [(2, 2, 7, 8, 9), (2, 3, 7, 8, 9)]),
        (lambda: Warp(padding_mode="reflection"), [(2, 2, 8, 9), (2, 2, 8, 9)]),
        (lambda: kornia.geometry.transform.remap, [(2, 3, 8, 9), (2, 5, 6), (2, 5, 6)]),
    ],
    ids=["MONAI 3-D", "MONAI 2-D", "Kornia"],
)
def test_the_same_outputs_and_gradients(make_function, shapes):
    inputs = [torch.rand(shapes[0]), *(torch.randn(shape) * 3 for shape in shapes[1:])]
    function, results = make_function(), []
    for context, expected_ops in [(contextlib.nullcontext, set()), (ops.patch, {"grid_sample"})]:
        with context():
            assert our_ops_called(lambda: function(*inputs)) == expected_ops
            results.append(output_and_gradients(function, inputs))
    assert_close(*results)


SCAN = Path(nibabel.__file__).parent / "tests/data/anatomical.nii"


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
@pytest.mark.parametrize("millimetres", [1.0, 3.0, 4.0])
def test_spacing_changes_no_label(millimetres, dtype):
    scan = nibabel.load(SCAN)
    labels = MetaTensor(torch.from_numpy(scan.get_fdata() // 1000)[None], affine=scan.affine)
    spacing, ours = Spacing((millimetres,) * 3, mode="nearest", dtype=dtype), []
    with ops.patch():
        assert our_ops_called(lambda: ours.append(spacing(labels))) == {"grid_sample"}
    assert torch.equal(ours[0], spacing(labels))


def register_a_scan():
    scan = nibabel.load(SCAN).get_fdata()
    moving = torch.from_numpy(scan / scan.max()).float()[None, None]
    # Not from 0: on a pixel's centre, the last bit of a position picks one of two slopes.
    return Warp(), moving, moving.roll(1, 3), torch.full((1, 3, *scan.shape), 0.1), 0.1


def align_a_photo():
    photo = torch.from_numpy(data.camera()[::8, ::8]).div(255)[None, None]

    def warp(image, matrix):
        return kornia.geometry.warp_affine(image, matrix, image.shape[2:])

    start = torch.tensor([[[1.01, 0.003, 0.1], [-0.004, 0.99, 0.1]]])
    return warp, photo, warp(photo, torch.tensor([[[1.0, -0.04, 1], [0.04, 1, -1]]])), start, 3e-3


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("job", [register_a_scan, align_a_photo])
def test_training_on_real_images_with_checkpoints(job, reentrant):
    warp, moving, fixed, start, rate = job()

    def train(losses):
        parameter = start.clone().requires_grad_()
        optimizer = torch.optim.Adam([parameter], rate)
        for _ in range(10):
            optimizer.zero_grad()
            warped = checkpoint(warp, moving, parameter, use_reentrant=reentrant)
            loss = torch.nn.functional.mse_loss(warped, fixed)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())

    ours, theirs = [], []
    ops.enable()
    try:
        assert {"grid_sample", "_grid_sample_backward"} <= our_ops_called(lambda: train(ours))
    finally:
        ops.disable()
    train(theirs)
    assert ours == pytest.approx(theirs, rel=1e-3) and ours[-1] < 0.8 * ours[0]
