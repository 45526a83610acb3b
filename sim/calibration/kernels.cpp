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
  int32_t block_steps;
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

// Reads `count` tiles that lie side by side, one per instruction. The vendor's kernel lands every
// tile on the same bytes of UB, which is a race; this one fills UB and then waits. Its loop is over
// constants, so this one is unrolled to need as little scalar work.
__aicore__ inline void ReadTiles(GlobalTensor<half> from, int32_t count, int32_t width,
                                 const Plan& plan, TBuf<>& ub, int32_t& filled) {
  const int32_t tile_size = plan.tile_rows * plan.tile_columns;
  const int32_t capacity = TOTAL_UB_SIZE / sizeof(half) / tile_size;
  const DataCopyExtParams bursts(plan.tile_rows, width * sizeof(half),
                                 (plan.columns - width) * sizeof(half), 0, 0);
  for (int32_t run; count > 0; count -= run, filled += run) {
    if (filled == capacity) {
      PipeBarrier<PIPE_MTE2>();
      filled = 0;
    }
    run = min(count, capacity - filled);
    LocalTensor<half> to = ub.Get<half>()[filled * tile_size];
    const auto read_next = [&] {
      DataCopyPad(to, from, bursts, {});
      to = to[tile_size];
      from = from[width];
    };
    int32_t left = run;
    for (; left >= 4; left -= 4) read_next(), read_next(), read_next(), read_next();
    for (; left > 0; --left) read_next();
  }
}

// Who reads which rows of tiles.
enum class Readers { kEachItsShare, kAllInStep, kAllInRotation };

__aicore__ inline void ReadMatrix(GM_ADDR x, const Plan& plan, Readers readers, TBuf<>& ub) {
  GlobalTensor<half> x_gm;
  x_gm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x));
  if (plan.bypass_l2) x_gm.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
  const int32_t bands = plan.rows / plan.tile_rows;
  const int32_t share = bands / GetBlockNum();
  const int32_t first = readers == Readers::kAllInStep ? 0 : share * GetBlockIdx();
  const int32_t tail = plan.columns % plan.tile_columns;
  int32_t filled = 0;
  for (int32_t i = 0; i < (readers == Readers::kEachItsShare ? share : bands); ++i) {
    const auto band = x_gm[int64_t{(first + i) % bands} * plan.tile_rows * plan.columns];
    ReadTiles(band, plan.columns / plan.tile_columns, plan.tile_columns, plan, ub, filled);
    if (tail > 0) ReadTiles(band[plan.columns - tail], 1, tail, plan, ub, filled);
  }
}

// Every core reads one row, `tile_rows` times over, as a sampler does whose points all lie on one
// pixel of each image. Neighbouring cores share a row.
__aicore__ inline void ReadOneRow(GM_ADDR x, const Plan& plan, TBuf<>& ub) {
  GlobalTensor<half> x_gm;
  x_gm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x));
  const auto row = x_gm[plan.rows * GetBlockIdx() / GetBlockNum() * plan.columns];
  const DataCopyExtParams burst(1, plan.tile_columns * sizeof(half), 0, 0, 0);
  constexpr int32_t kPitch = 64, kCapacity = TOTAL_UB_SIZE / sizeof(half) / kPitch;
  for (int32_t i = 0; i < plan.tile_rows; ++i) {
    if (i % kCapacity == 0) PipeBarrier<PIPE_MTE2>();
    DataCopyPad(ub.Get<half>()[i % kCapacity * kPitch], row, burst, {});
  }
}

// Turns a half matrix into strips one block wide, through two slots. 48 cores share it out as 6
// x 8. As in the vendor's sample, the sizes are constants, and only the last tiles are lower.
template <uint32_t kStripPitch>
__aicore__ inline void CutIntoStrips(GM_ADDR x, GM_ADDR z) {
  constexpr uint32_t kSide = 8192, kHeight = 144, kWidth = 128, kLanes = 16;
  constexpr uint32_t kBands = (kSide + kHeight - 1) / kHeight, kCoresDown = 6, kCoresAcross = 8;
  constexpr uint32_t kTilesAcross = kSide / kWidth / kCoresAcross, kStrips = kWidth / kLanes;
  constexpr uint32_t kSlot = kStripPitch * kWidth;
  GlobalTensor<half> x_gm, z_gm;
  x_gm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x));
  z_gm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(z));
  const LocalTensor<half> slots(TPosition::VECCALC, 0, 4 * kSlot);
  for (int32_t slot = 0; slot < 2; ++slot) {
    SetFlag<HardEvent::V_MTE2>(slot);
    SetFlag<HardEvent::MTE3_V>(slot);
  }
  const uint32_t down = GetBlockIdx() / kCoresAcross, across = GetBlockIdx() % kCoresAcross;
  const uint32_t first_band = kBands * down / kCoresDown;
  const uint32_t tiles = (kBands * (down + 1) / kCoresDown - first_band) * kTilesAcross;
  for (uint32_t tile = 0; tile < tiles; ++tile) {
    const uint32_t slot = tile % 2;
    const uint32_t top = (first_band + tile / kTilesAcross) * kHeight;
    const uint32_t left = (across * kTilesAcross + tile % kTilesAcross) * kWidth;
    const uint32_t height = min(kHeight, kSide - top);
    const auto rows = slots[slot * kSlot], strips = slots[(2 + slot) * kSlot];
    WaitFlag<HardEvent::V_MTE2>(slot);
    DataCopy(rows, x_gm[top * kSide + left], {height, kStrips, (kSide - kWidth) / kLanes, 0});
    SetFlag<HardEvent::MTE2_V>(slot);
    WaitFlag<HardEvent::MTE2_V>(slot);
    WaitFlag<HardEvent::MTE3_V>(slot);
    Copy(strips, rows, kWidth, height, {kStripPitch, 1, 1, kStrips});
    SetFlag<HardEvent::V_MTE2>(slot);
    SetFlag<HardEvent::V_MTE3>(slot);
    WaitFlag<HardEvent::V_MTE3>(slot);
    DataCopy(z_gm[left * kSide + top * kLanes], strips,
             {kStrips, height, kStripPitch - height, kSide - height});
    SetFlag<HardEvent::MTE3_V>(slot);
  }
  for (int32_t slot = 0; slot < 2; ++slot) {
    WaitFlag<HardEvent::V_MTE2>(slot);
    WaitFlag<HardEvent::MTE3_V>(slot);
  }
}

// Sums `columns` floats, once for each row: `block_steps` times by blocks, and then by repeats.
__aicore__ inline void SumWithinUb(const Plan& plan, TBuf<>& ub) {
  constexpr int32_t kLanes = 64, kLanesPerBlock = 8;
  for (int32_t row = 0; row < plan.rows; ++row) {
    LocalTensor<float> from = ub.Get<float>();
    for (int32_t count = plan.columns, step = 0; count > 1; ++step) {
      const LocalTensor<float> to = from[plan.columns];
      const int32_t lanes = min(count, kLanes), repeats = count / lanes;
      if (step < plan.block_steps) {
        BlockReduceSum(to, from, repeats, lanes, 1, 1, DEFAULT_REPEAT_STRIDE);
        count /= kLanesPerBlock;
      } else {
        WholeReduceSum(to, from, lanes, repeats, 1, 1, DEFAULT_REPEAT_STRIDE);
        count = repeats;
      }
      from = to;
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
    ReadMatrix(x, plan, Readers::kEachItsShare, ub);
  } else if (TILING_KEY_IS(3)) {
    AddWithinUb(plan, ub);
  } else if (TILING_KEY_IS(4)) {
    CutIntoStrips<144>(x, z);
  } else if (TILING_KEY_IS(5)) {
    CutIntoStrips<145>(x, z);
  } else if (TILING_KEY_IS(6)) {
    SumWithinUb(plan, ub);
  } else if (TILING_KEY_IS(7)) {
    ReadMatrix(x, plan, Readers::kAllInStep, ub);
  } else if (TILING_KEY_IS(8)) {
    ReadMatrix(x, plan, Readers::kAllInRotation, ub);
  } else if (TILING_KEY_IS(9)) {
    ReadOneRow(x, plan, ub);
  }
}
