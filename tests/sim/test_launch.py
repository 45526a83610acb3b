"""Building kernels and launching them."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import sim

STORE = "Global<int32_t>(x).SetValue(16 * GetBlockIdx(), {});"


def stored_by(kernel):
    x = torch.zeros(1, dtype=torch.int32)
    kernel.launch(x, block_dim=1)
    return x.item()


def test_an_edited_header_rebuilds_the_kernel_and_nothing_else_does(write_kernel, tmp_path):
    (tmp_path / "a folder").mkdir()
    header = tmp_path / "a folder" / "value.h"
    path = write_kernel(STORE.format("kValue + EXTRA"), '#include "value.h"')

    def build(extra):
        return sim.compile(path, "kernel", [header.parent], {"EXTRA": extra})

    header.write_text("constexpr int kValue = 1;")
    first = build(10)
    built_at = first.library.stat().st_mtime_ns
    assert build(10).library.stat().st_mtime_ns == built_at
    assert (stored_by(first), stored_by(build(20))) == (11, 21)
    header.write_text("constexpr int kValue = 2;")
    assert stored_by(build(10)) == 12


def test_threads_build_and_launch_at_once(write_kernel):
    path = write_kernel(STORE.format("GetBlockIdx() + GetBlockNum()"))

    def run(blocks):
        x = torch.zeros(blocks, 16, dtype=torch.int32)
        sim.compile(path, "kernel").launch(x, block_dim=blocks)
        return x[:, 0].tolist()

    counts = [1, 40, 48, 100]
    with ThreadPoolExecutor(len(counts)) as pool, sim.profile() as profile:
        results = list(pool.map(run, counts))
    assert results == [list(range(blocks, 2 * blocks)) for blocks in counts]
    assert [launch.name for launch in profile.launches] == ["kernel"] * len(counts)


@pytest.mark.parametrize(
    ("tensors", "options", "error", "message"),
    [
        ((), {}, sim.Fault, "takes 1 arguments, and got 0"),
        ((torch.zeros(1),), {"tiling_key": 1}, sim.Fault, "GM bounds"),
        ((None,), {"tiling_key": 1}, sim.Fault, "GM bounds"),
        ((torch.zeros(2),), {"tiling_key": 2}, sim.Fault, "no branch for key 2"),
        ((torch.zeros(2),), {"block_dim": 0}, sim.Fault, "block dim is 0"),
        ((torch.zeros(2),), {"block_dim": 65536}, sim.Fault, "block dim is 65536"),
        ((torch.zeros(4)[::2],), {}, ValueError, "contiguous CPU tensor"),
    ],
)
def test_a_bad_launch_is_refused(write_kernel, tensors, options, error, message):
    body = "if (TILING_KEY_IS(1)) { GET_TILING_DATA_WITH_STRUCT(int64_t, data, x); }"
    with pytest.raises(error, match=message):
        sim.compile(write_kernel(body), "kernel").launch(*tensors, **options)


def test_a_buffer_stands_in_for_a_queue_and_a_queue_needs_no_type(write_kernel):
    body = """
        TQue<TPosition::VECIN, 1> queue;
        TBuf<> buffer;
        pipe.InitBuffer(queue, 1, 32);
        pipe.InitBuffer(buffer, 32);
        auto loaded = queue.AllocTensor<float>();
        DataCopy(loaded, Global<float>(x), 8);
        queue.EnQue(loaded);
        queue.DeQue();
        Muls(buffer.AllocTensor<float>(), loaded, 2.0f, 8);
        queue.FreeTensor(loaded);
        Order<HardEvent::V_MTE3>();
        DataCopy(Global<float>(x), buffer.Get<float>(), 8);
    """
    x = torch.arange(8.0)
    sim.compile(write_kernel(body), "kernel").launch(x, block_dim=1)
    assert x.tolist() == [0, 2, 4, 6, 8, 10, 12, 14]
