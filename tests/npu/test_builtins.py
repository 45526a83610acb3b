"""The simulator's stand-ins for CANN's built-in ops."""

import copy
import os

import pytest
import torch
import torch.nn.functional as F

import torch_ascend_ops

pytestmark = pytest.mark.skipif("ASCEND_SIM_ROOT" not in os.environ, reason="needs the simulator")


class Warper(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.grid = torch.nn.Parameter(torch.rand(1, 4, 5, 2) - 0.5)
        self.mix = torch.nn.Linear(5, 5)

    def forward(self, image):
        return self.mix(torch_ascend_ops.grid_sample(image, self.grid, align_corners=True))


@pytest.mark.parametrize(
    ("optimizer", "options"),
    [
        (torch.optim.SGD, {"momentum": 0.9, "weight_decay": 0.1}),
        (torch.optim.Adam, {}),
        (torch.optim.AdamW, {}),
    ],
)
def test_training_steps_move_the_parameters_as_on_the_cpu(optimizer, options):
    start, image, target = Warper(), torch.rand(1, 2, 6, 7), torch.rand(1, 2, 4, 5)

    def trained(device):
        model = copy.deepcopy(start).to(device)
        steps = optimizer(model.parameters(), lr=0.01, **options)
        for _ in range(3):
            steps.zero_grad()
            F.mse_loss(model(image.to(device)), target.to(device)).backward()
            steps.step()
        return model.cpu().state_dict()

    result = trained("npu")
    assert not result["grid"].equal(start.grid)
    torch.testing.assert_close(result, trained("cpu"), rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("function", "refused"),
    [
        (torch.neg, torch.int16),
        (torch.nan_to_num, torch.float64),
        (lambda x: x.masked_fill(x > 0, 2), torch.uint8),
    ],
)
def test_a_stand_in_refuses_the_dtypes_that_the_real_op_lacks(function, refused):
    values = torch.arange(3.0)
    assert function(values.npu()).cpu().equal(function(values))
    with pytest.raises(RuntimeError, match="built-in op does not take"):
        function(values.to(refused).npu())
