"""What sim.profile() sees of a program that runs under torch_npu."""

import torch

import sim
import torch_ascend_ops


def test_a_profile_names_launches_and_built_in_ops_and_counts_host_bytes():
    with sim.profile() as profile:
        x = torch.ones(100).npu()
        torch_ascend_ops.threshold(x + x + x, 0.5, 0.0)[:10].cpu()
    assert [launch.name for launch in profile.launches] == ["tao_threshold"]
    assert profile.time_us == profile.launches[0].time_us > 0
    assert profile.builtins == ["aclnnAdd", "aclnnAdd"]
    assert profile.host_bytes == 440
    for text in ("us  tao_threshold", "not timed: built-in ops aclnnAdd x2", "440 bytes"):
        assert text in str(profile)


def test_work_outside_the_block_is_left_out():
    x = torch.ones(100).npu() + 1
    with sim.profile() as profile:
        torch_ascend_ops.threshold(x, 0.5, 0.0)
    assert (len(profile.launches), profile.builtins, profile.host_bytes) == (1, [], 0)
    assert "not timed" not in str(profile)
