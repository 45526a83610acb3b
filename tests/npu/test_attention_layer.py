"""A real layer around deformable_attention, on the stand-ins for CANN's built-in ops."""

import copy
import os

import pytest
import torch
import torch.nn.functional as F

import sim
import torch_ascend_ops

pytestmark = [
    pytest.mark.skipif("ASCEND_SIM_ROOT" not in os.environ, reason="needs the simulator"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]
SHAPES = [(7, 10), (4, 5), (2, 3)]
PIXELS = sum(height * width for height, width in SHAPES)


def encoder_layer():
    models = pytest.importorskip("transformers.models.deformable_detr.modeling_deformable_detr")
    config = models.DeformableDetrConfig(
        backbone_config=pytest.importorskip("transformers").ResNetConfig(),
        d_model=64,
        encoder_attention_heads=2,
        encoder_ffn_dim=32,
        num_feature_levels=len(SHAPES),
        dropout=0.0,
    )
    return models.DeformableDetrEncoderLayer(config)


def training_step(layer, device):
    """The output, and the gradients of the input and of every parameter."""
    torch.manual_seed(1)
    states, positions, upstream = torch.randn(3, 2, PIXELS, 64).to(device)
    states.requires_grad_()
    output = layer.to(device)(
        states,
        attention_mask=(torch.rand(2, PIXELS) < 0.9).to(device),
        spatial_position_embeddings=positions,
        reference_points=torch.rand(2, PIXELS, len(SHAPES), 2).to(device),
        spatial_shapes=torch.tensor(SHAPES).to(device),
        spatial_shapes_list=SHAPES,
    )
    gradients = torch.autograd.grad(output, [states, *layer.parameters()], upstream)
    return [x.detach().cpu() for x in (output, *gradients)]


@pytest.mark.usefixtures("npu_with_every_kernel")
@pytest.mark.parametrize("device", ["npu"])
def test_a_fused_encoder_layer_of_deformable_detr_trains_as_on_the_cpu(device):
    plain = encoder_layer()
    fused = copy.deepcopy(plain)
    assert torch_ascend_ops.fuse_attention(fused) == 1
    with sim.profile() as profile:
        results = training_step(fused, device)
    torch.testing.assert_close(results, training_step(plain, "cpu"), rtol=1e-4, atol=1e-4)
    assert sum("deformable_attention" in launch.name for launch in profile.launches) == 2
    assert not any("GridSampler" in name for name in profile.builtins)


def test_dropout_keeps_its_share_and_the_same_elements_in_its_gradient():
    ones = torch.ones(40, 101).npu().requires_grad_()
    result = F.dropout(ones, 0.2)
    result.backward(torch.ones_like(ones))
    assert result.cpu().unique().tolist() == [0, 1.25]
    assert abs(result.mean().item() - 1) < 0.05
    assert ones.grad.cpu().equal(result.cpu())
