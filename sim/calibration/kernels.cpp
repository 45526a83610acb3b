// Kernels with the structure of the vendor's published benchmarks. The tiling key picks one.
#include "kernel_operator.h"

using namespace AscendC;

// Filled by cases.py, in this order. Each kernel reads the fields that it needs.
struct Plan {
  int32_t rows;
  int32_t columns;
  int32_t tile_rows;
  int32_t tile_columns;
  int32_t slots;     // 2 for double buffering.
  int32_t y_offset;  // In UB, in bytes from x. These decide the bank conflicts.
  int32_t z_offset;
  int32_t bypass_l2;
};

// z = x + y, in half. The cores share out the rows, and go through theirs tile by tile.
template <bool kOnScalarUnit>
__aicore__ inline void AddMatrices(GM_ADDR x, GM_ADDR y, GM_ADDR z, const Plan& plan, TBuf<>& ub) {
  constexpr int32_t kInputSlotBytes = 64 * 1024;
  constexpr int32_t kOutputSlotBytes = 32 * 1024;
  GlobalTensor<half> x_gm, y_gm, z_gm;
  x_gm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x));
  y_gm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(y));
  z_gm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(z));
  if (plan.bypass_l2) {
    x_gm.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
    y_gm.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
  }
  // The scalar loop stands where the vector instruction would, behind the same events.
  constexpr HardEvent kLoaded = kOnScalarUnit ? HardEvent::MTE2_S : HardEvent::MTE2_V;
  constexpr HardEvent kStored = kOnScalarUnit ? HardEvent::MTE3_S : HardEvent::MTE3_V;
  for (int32_t slot = 0; slot < plan.slots; ++slot) {
    SetFlag<HardEvent::V_MTE2>(slot);
    SetFlag<kStored>(slot);
  }

  const int64_t begin = plan.rows * GetBlockIdx() / GetBlockNum() * plan.columns;
  const int64_t end = plan.rows * (GetBlockIdx() + 1) / GetBlockNum() * plan.columns;
  int32_t slot = 0;
  for (int64_t at = begin; at < end; at += plan.tile_columns, slot ^= plan.slots - 1) {
    const int32_t count = min<int64_t>(plan.tile_columns, end - at);
    const auto x_ub = ub.GetWithOffset<half>(count, slot * kInputSlotBytes);
    const auto y_ub = ub.GetWithOffset<half>(count, slot * kInputSlotBytes + plan.y_offset);
    const auto z_ub = ub.GetWithOffset<half>(count, slot * kOutputSlotBytes + plan.z_offset);
    WaitFlag<HardEvent::V_MTE2>(slot);
    DataCopy(x_ub, x_gm[at], count);
    DataCopy(y_ub, y_gm[at], count);
    SetFlag<kLoaded>(slot);
    WaitFlag<kLoaded>(slot);
    WaitFlag<kStored>(slot);
    if constexpr (kOnScalarUnit) {
      for (int32_t i = 0; i < count; ++i) {
        z_ub.SetValue(i,
                      static_cast<float>(x_ub.GetValue(i)) + static_cast<float>(y_ub.GetValue(i)));
      }
    } else {
      Add(z_ub, x_ub, y_ub, count);
    }
    SetFlag<HardEvent::V_MTE2>(slot);
    SetFlag<HardEvent::V_MTE3>(slot);
    WaitFlag<HardEvent::V_MTE3>(slot);
    DataCopy(z_gm[at], z_ub, count);
    SetFlag<kStored>(slot);
  }

  for (slot = 0; slot < plan.slots; ++slot) {
    WaitFlag<HardEvent::V_MTE2>(slot);
    WaitFlag<kStored>(slot);
  }
}

// Only reads a half matrix, one tile per instruction. The vendor's lands every tile on the same
// bytes of UB, which is a race; this one fills UB and then waits.
__aicore__ inline void ReadMatrix(GM_ADDR x, const Plan& plan, TBuf<>& ub) {
  GlobalTensor<half> x_gm;
  x_gm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x));
  const LocalTensor<half> tiles = ub.Get<half>();
  const uint32_t tile_size = plan.tile_rows * plan.tile_columns;
  const int32_t rows = plan.rows / GetBlockNum();
  uint32_t filled = 0;
  for (int64_t row = rows * GetBlockIdx(); row < rows * (GetBlockIdx() + 1);
       row += plan.tile_rows) {
    for (int32_t column = 0; column < plan.columns; column += plan.tile_columns) {
      if (filled + tile_size > tiles.GetSize()) {
        PipeBarrier<PIPE_MTE2>();
        filled = 0;
      }
      const int32_t width = min(plan.tile_columns, plan.columns - column);
      const DataCopyExtParams bursts(plan.tile_rows, width * sizeof(half),
                                     (plan.columns - width) * sizeof(half), 0, 0);
      DataCopyPad(tiles[filled], x_gm[row * plan.columns + column], bursts, {});
      filled += tile_size;
    }
  }
}

// Repeats one Add of floats within UB, once for each row.
__aicore__ inline void AddWithinUb(const Plan& plan, TBuf<>& ub) {
  const auto x = ub.GetWithOffset<float>(plan.columns, 0);
  const auto y = ub.GetWithOffset<float>(plan.columns, plan.y_offset);
  const auto z = ub.GetWithOffset<float>(plan.columns, plan.z_offset);
  for (int32_t row = 0; row < plan.rows; ++row) Add(z, x, y, plan.columns);
}

extern "C" __global__ __aicore__ void calibration(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(Plan);
  GET_TILING_DATA(plan, tiling);
  TPipe pipe;
  TBuf<> ub;
  pipe.InitBuffer(ub, TOTAL_UB_SIZE);
  if (TILING_KEY_IS(0)) {
    AddMatrices<true>(x, y, z, plan, ub);
  } else if (TILING_KEY_IS(1)) {
    AddMatrices<false>(x, y, z, plan, ub);
  } else if (TILING_KEY_IS(2)) {
    ReadMatrix(x, plan, ub);
  } else if (TILING_KEY_IS(3)) {
    AddWithinUb(plan, ub);
  }
}
