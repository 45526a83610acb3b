// rearrange: copies a tensor of any strides, negative ones included, to a contiguous one.
//
// A tile is a box whose rows are long on both sides. DMA brings the input's rows to UB, one Gather
// puts the lanes in the output's order, and DMA stores that side's rows. This is also a rotation,
// of any image that rotate.cpp does not transpose.
#include "common/ascendc.h"

#include "common/buffers.h"
#include "common/convert.h"
#include "common/copy.h"
#include "common/cores.h"
#include "common/offsets.h"
#include "core/rearrange_tiling.h"

namespace tao {
using namespace AscendC;

template <typename Lane>
class Rearrange {
 public:
  __aicore__ inline Rearrange(TPipe& pipe, const RearrangeTiling& tiling)
      : tiling_(tiling), lanes_(tiling.stored.tile_bytes / kLaneBytes) {
    const RearrangeBuffers buffers(tiling);
    Reserve(pipe, inputs_, buffers.inputs);
    Reserve(pipe, outputs_, buffers.outputs);
    offsets_ = Reserve<uint32_t>(pipe, buffers.offsets);
    wide_input_ = Reserve<half>(pipe, buffers.wide_input);
    wide_output_ = Reserve<half>(pipe, buffers.wide_output);
    FillOffsets();
  }

  __aicore__ inline void Run(const GlobalTensor<uint8_t>& x, const GlobalTensor<uint8_t>& y) {
    const Range share = CoreShare(tiling_.tiles);
    const int64_t end = share.end + IsOverrun(share.end);
    for (int64_t index = share.begin + IsOverrun(share.begin); index < end; ++index) {
      const Tile tile = TileOf(index);
      Load(x, tile);
      Permute();
      if (IsOverrun(index)) PipeBarrier<PIPE_MTE3>();
      Store(y, tile);
    }
  }

 private:
  static constexpr int32_t kLaneBytes = sizeof(Lane);
  static constexpr bool kWidens = kLaneBytes == 1;
  static constexpr int32_t kWidening = kWidens ? sizeof(half) : 1;

  struct Tile {
    int64_t input_offset = 0;  // Of the box's lowest address.
    int64_t output_offset = 0;
    int32_t lengths[kRearrangeMaxRank];  // What it writes along each axis.
  };

  // Whether the tile before this one writes into it.
  __aicore__ inline bool IsOverrun(int64_t index) const {
    return tiling_.overruns && (index + 1) % tiling_.axes[tiling_.last_row_axis].tiles == 0;
  }

  __aicore__ inline Tile TileOf(int64_t index) const {
    Tile tile;
    for (int32_t i = 0; i < tiling_.rank; ++i) {
      const RearrangeAxis& axis = tiling_.axes[i];
      tile.lengths[i] = axis.extent;
      if (axis.tiles == 1) continue;
      const int64_t digit = TakeDigit(index, axis.tiles);
      const int64_t start = TileStart(axis, digit);
      tile.lengths[i] = TileStart(axis, digit + 1) - start;
      tile.input_offset +=
          (axis.input_step < 0 ? start + axis.extent - axis.size : start) * axis.input_step;
      tile.output_offset += start * axis.output_step;
    }
    return tile;
  }

  // From one entry of the axis to the next, in what Gather reads.
  __aicore__ inline static int32_t GatheredStep(const RearrangeAxis& axis) {
    return (axis.input_step < 0 ? -axis.loaded_step : axis.loaded_step) * kWidening;
  }

  // Repeats the table's first `period` entries up to `length`, each time `step` further on.
  __aicore__ inline void Repeat(int32_t period, int32_t length, int32_t step) const {
    const LocalTensor<int32_t> table = As<int32_t>(offsets_);
    for (int32_t done = period; done < length; done *= 2, step *= 2) {
      Adds(table[done], table, step, Smaller(done, length - done));
    }
  }

  __aicore__ inline void FillOffsets() const {
    int32_t origin = 0;
    for (int32_t i = 0; i < tiling_.rank; ++i) {
      origin += Larger(-GatheredStep(tiling_.axes[i]), 0) * (tiling_.axes[i].extent - 1);
    }
    const int32_t row_lanes = tiling_.stored.row_bytes / kLaneBytes;
    // The lanes that pad a row must point into the box too.
    Duplicate(As<int32_t>(offsets_), origin, RoundUp(row_lanes, kPerBlock<Lane>));
    const OffsetTable seed(offsets_, tiling_.seed_lanes, origin, As<float>(wide_input_),
                           As<float>(wide_output_));
    int32_t overrun = 0;  // How far the inner axes would go on at a step of this one.
    for (int32_t i = 0; i <= tiling_.last_row_axis; ++i) {
      const RearrangeAxis& axis = tiling_.axes[i];
      if (axis.extent == 1) continue;
      seed.AddTerm(GatheredStep(axis) - overrun, axis.stored_step / kLaneBytes);
      overrun = axis.extent * GatheredStep(axis);
    }
    const RearrangeAxis& last = tiling_.axes[tiling_.last_row_axis];
    Repeat(tiling_.seed_lanes, row_lanes,
           tiling_.seed_lanes * kLaneBytes / last.stored_step * GatheredStep(last));
    for (int32_t i = tiling_.last_row_axis + 1; i < tiling_.rank; ++i) {
      const RearrangeAxis& axis = tiling_.axes[i];
      const int32_t period = axis.stored_step / kLaneBytes;
      Repeat(period, period * axis.extent, GatheredStep(axis));
    }
  }

  __aicore__ inline static int64_t Magnitude(int64_t step) { return Larger(step, -step); }

  __aicore__ inline void Load(const GlobalTensor<uint8_t>& x, const Tile& tile) {
    const RearrangeRows& side = tiling_.loaded;
    const LocalTensor<uint8_t> input = inputs_.template AllocTensor<uint8_t>();
    if (side.rank == 0) {
      CopyIn(input, x[tile.input_offset], side.row_bytes, tiling_.input_bytes - tile.input_offset);
    } else {
      const RearrangeAxis& first = tiling_.axes[side.axes[0]];
      const Rows rows{first.extent, side.row_bytes, Magnitude(first.input_step), first.loaded_step};
      for (int64_t group = 0;; ++group) {
        int64_t rest = group, from = tile.input_offset, to = 0;
        for (int32_t i = 1; i < side.rank; ++i) {
          const RearrangeAxis& axis = tiling_.axes[side.axes[i]];
          const int64_t digit = TakeDigit(rest, axis.extent);
          from += digit * Magnitude(axis.input_step);
          to += digit * axis.loaded_step;
        }
        if (rest > 0) break;
        CopyIn(input[to], x[from], rows, tiling_.input_bytes - from);
      }
    }
    inputs_.EnQue(input);
  }

  __aicore__ inline void Permute() {
    LocalTensor<uint8_t> input = inputs_.template DeQue<uint8_t>();
    const LocalTensor<uint8_t> output = outputs_.template AllocTensor<uint8_t>();
    if constexpr (kWidens) {
      Cast(wide_input_, input, RoundMode::CAST_NONE, tiling_.loaded.tile_bytes);
      inputs_.FreeTensor(input);
      Gather(wide_output_, wide_input_, offsets_, 0, lanes_);
      Cast(output, wide_output_, RoundMode::CAST_NONE, lanes_);
    } else {
      Gather(As<Lane>(output), As<Lane>(input), offsets_, 0, lanes_);
      inputs_.FreeTensor(input);
    }
    outputs_.EnQue(output);
  }

  __aicore__ inline void Store(const GlobalTensor<uint8_t>& y, const Tile& tile) {
    const RearrangeRows& side = tiling_.stored;
    const int32_t last = tiling_.last_row_axis;
    const int32_t row_bytes = RoundUp(tile.lengths[last] * tiling_.axes[last].stored_step,
                                      tiling_.overruns ? kBlockBytes : 1);
    LocalTensor<uint8_t> output = outputs_.template DeQue<uint8_t>();
    if (side.rank == 0) {
      CopyOut(y[tile.output_offset], output, row_bytes);
    } else {
      const RearrangeAxis& first = tiling_.axes[side.axes[0]];
      const Rows rows{tile.lengths[side.axes[0]], row_bytes, first.output_step, first.stored_step};
      for (int64_t group = 0;; ++group) {
        int64_t rest = group, from = 0, to = tile.output_offset;
        for (int32_t i = 1; i < side.rank; ++i) {
          const RearrangeAxis& axis = tiling_.axes[side.axes[i]];
          const int64_t digit = TakeDigit(rest, tile.lengths[side.axes[i]]);
          from += digit * axis.stored_step;
          to += digit * axis.output_step;
        }
        if (rest > 0) break;
        CopyOut(y[to], output[from], rows);
      }
    }
    outputs_.FreeTensor(output);
  }

  const RearrangeTiling& tiling_;
  const int32_t lanes_;  // Of a tile's output.
  TQue<TPosition::VECIN, 1> inputs_;
  TQue<TPosition::VECOUT, 1> outputs_;
  LocalTensor<uint32_t> offsets_;
  LocalTensor<half> wide_input_;
  LocalTensor<half> wide_output_;
};

}  // namespace tao

extern "C" __global__ __aicore__ void tao_rearrange(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                    GM_ADDR tiling) {
  TAO_VECTOR_KERNEL();
  REGISTER_TILING_DEFAULT(RearrangeTiling);
  GET_TILING_DATA(plan, tiling);
  AscendC::TPipe pipe;
  const AscendC::GlobalTensor<uint8_t> input = tao::GlobalOf<uint8_t>(x);
  const AscendC::GlobalTensor<uint8_t> output = tao::GlobalOf<uint8_t>(y);
  // The key is the bytes of a lane.
  if (TILING_KEY_IS(1)) {
    tao::Rearrange<uint8_t>(pipe, plan).Run(input, output);
  } else if (TILING_KEY_IS(2)) {
    tao::Rearrange<uint16_t>(pipe, plan).Run(input, output);
  } else if (TILING_KEY_IS(4)) {
    tao::Rearrange<uint32_t>(pipe, plan).Run(input, output);
  }
}
