"""Threads, forked DataLoader workers and DistributedDataParallel."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
import torch.distributed as dist
from torch.testing import assert_close

import torch_ascend_ops as ops
from tests.integration.calls import CALLS, output_and_gradients


def test_many_threads_at_once():
    jobs = [(function, make_inputs(20)) for function, make_inputs in CALLS.values()] * 4
    expected = [output_and_gradients(*job) for job in jobs]
    with ThreadPoolExecutor(6) as pool:
        assert_close(list(pool.map(lambda job: output_and_gradients(*job), jobs)), expected)


def augment(seed):
    generator = torch.Generator().manual_seed(seed)
    image = torch.rand(1, 3, 300, 300, generator=generator)
    warped = ops.grid_sample(image, torch.rand(1, 300, 300, 2, generator=generator))
    turned = ops.rot90(ops.threshold(warped, 0.5, 0), 1, (2, 3))
    rois, pts = torch.rand(8, 7, generator=generator), image.view(-1, 3)
    return ops.background_replace(image, turned, warped[:, :1]), ops.roiaware_pool3d(
        rois, pts, pts, 4
    )


def test_forked_workers_after_the_parent_has_started_its_threads():
    expected = [list(augment(seed)) for seed in range(4)]
    loader = torch.utils.data.DataLoader(
        range(4),
        None,
        num_workers=2,
        collate_fn=augment,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert_close([list(item) for item in loader], expected, rtol=0, atol=0)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.grid = torch.nn.Parameter(torch.rand(1, 6, 6, 2) * 2 - 1)
        self.colour = torch.nn.Parameter(torch.rand(3, 1, 1))

    def forward(self, seed):
        image = torch.rand(1, 3, 6, 6, generator=torch.Generator().manual_seed(seed))
        warped = ops.threshold(ops.rot90(ops.grid_sample(image, self.grid), 1, (2, 3)), 0.2, 0)
        pts = ops.background_replace(self.colour, warped, image[:, :1]).view(-1, 3)
        box = torch.tensor([[0.5, 0.5, 0, 1, 1, 1, 0]])
        return ops.roiaware_pool3d(box, image.view(-1, 3), pts, 2).square().sum()


def train_one_rank(rank, folder):
    dist.init_process_group("gloo", f"file://{folder}/rendezvous", rank=rank, world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(Model())
    model(rank).backward()
    torch.save([parameter.grad for parameter in model.parameters()], folder / f"{rank}.pt")
    dist.destroy_process_group()


def test_distributed_data_parallel_averages_the_gradients(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_one_rank, (tmp_path,), nprocs=2)
    model = Model()
    ((model(0) + model(1)) / 2).backward()
    for rank in range(2):
        assert_close(torch.load(tmp_path / f"{rank}.pt"), [p.grad for p in model.parameters()])


def binarise(seed):
    page = np.random.default_rng(seed).integers(256, size=(1500, 2000), dtype=np.uint8)
    level, ink = ops.cv.threshold(page, 0, 1, ops.cv.THRESH_OTSU)
    return level, int(ink.sum()), ops.cv.rotate(page[::2, ::3], ops.cv.ROTATE_180)[0, 0]


def test_a_forked_pool_after_the_parent_has_started_its_threads():
    expected, threads = [binarise(seed) for seed in range(2)], torch.get_num_threads()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(binarise, range(2)).get(timeout=60) == expected
    assert binarise(0) == expected[0] and torch.get_num_threads() == threads
