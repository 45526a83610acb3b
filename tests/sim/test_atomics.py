"""The order in which atomic copies land."""

import pytest
import torch

import sim

# Every core adds its own rows of x[1:] to x[0]. Key 1 orders them; key 2 also reads the sum.
ADD_ROWS = """
const auto rows = Global<float>(x);
const int32_t count = 32 / GetBlockNum();
const auto values = Reserve<float>(pipe, 64 * count);
DataCopy(values, rows[64 + 64 * count * GetBlockIdx()], 64 * count);
PipeBarrier<PIPE_ALL>();
const bool unordered = TILING_KEY_IS(0), ordered = TILING_KEY_IS(1), reads = TILING_KEY_IS(2);
SetAtomicAdd<float>();
for (int32_t row = 0; row < count; ++row) {
  DataCopy(rows, values[64 * row], 64);
  if (!unordered) PipeBarrier<PIPE_MTE3>();
}
SetAtomicNone();
PipeBarrier<PIPE_ALL>();
if (reads) {
  DataCopy(values, rows, 64);
  PipeBarrier<PIPE_ALL>();
  DataCopy(rows[64], values, 64);
}
"""
ROWS = torch.randn(33, 64, generator=torch.Generator().manual_seed(0))


def test_sums_differ_between_launches_unless_the_order_or_the_seed_is_fixed(
    write_kernel, monkeypatch
):
    kernel = sim.compile(write_kernel(ADD_ROWS), "kernel")

    def summed(cores, key):
        rows = ROWS.clone()
        kernel.launch(rows, block_dim=cores, tiling_key=key)
        assert rows[0].tolist() == pytest.approx(ROWS.double().sum(0).tolist(), abs=1e-5)
        return rows

    monkeypatch.delenv("ASCEND_SIM_SEED", raising=False)
    assert not summed(8, 1).equal(summed(8, 1))
    assert not summed(1, 0).equal(summed(1, 0))
    assert summed(1, 1)[0].equal(sum(ROWS))
    assert summed(1, 2)[1].equal(sum(ROWS))
    monkeypatch.setenv("ASCEND_SIM_SEED", "7")
    assert summed(8, 0).equal(summed(8, 0))
