// Rotation of small images, many at a time.
//
// A tile is a run of whole images, so it is contiguous on both sides however short their rows are,
// and one table of offsets turns every tile.
#pragma once

#include "kernel_operator.h"

#include "../common/buffers.h"
#include "../common/cores.h"
#include "../common/offsets.h"
#include "../common/stream.h"
#include "tiles.h"

namespace tao {

template <typename Lane>
class RotateByGathering {
 public:
  __aicore__ inline RotateByGathering(AscendC::TPipe& pipe, const RotateTiling& tiling)
      : tiling_(tiling), tiles_(tiling), stream_(pipe, tiling.input_buffer_bytes) {
    const int32_t lanes = tiling.input_buffer_bytes / kLaneBytes;
    offsets_ = Reserve<uint32_t>(pipe, lanes);
    spare_ = Reserve<float>(pipe, lanes);
    other_spare_ = Reserve<float>(pipe, lanes);
    FillOffsets(lanes);
  }

  __aicore__ inline void Run(const AscendC::GlobalTensor<uint8_t>& x,
                             const AscendC::GlobalTensor<uint8_t>& y) {
    const int64_t bytes = tiling_.shape.outer * tiles_.image_bytes();
    stream_.Run(*this, x, y, CoreShare(bytes, tiling_.input_buffer_bytes));
  }

 private:
  friend class TileStream<uint8_t>;

  static constexpr int32_t kLaneBytes = sizeof(Lane);
  // Gather has no form for bytes, so they pass through half, which holds each of them exactly.
  static constexpr bool kWidens = kLaneBytes == 1;
  static constexpr int32_t kGatheredBytes = kWidens ? sizeof(half) : kLaneBytes;

  // An axis of the output, and the lanes of input from one of its entries to the next.
  struct Axis {
    int32_t size;
    int32_t step;
  };

  __aicore__ inline void FillOffsets(int32_t length) {
    const RotateShape& shape = tiling_.shape;
    const int32_t pixel = shape.pixel_bytes / kLaneBytes;
    const int32_t row = tiles_.input_pitch() / kLaneBytes;
    const int32_t image = tiles_.image_bytes() / kLaneBytes;
    const Axis down{static_cast<int32_t>(shape.height), tiles_.reverses_height() ? -row : row};
    const Axis across{static_cast<int32_t>(shape.width), tiles_.reverses_width() ? -pixel : pixel};
    const Axis innermost_first[] = {{pixel, 1},
                                    tiles_.swaps_axes() ? down : across,
                                    {static_cast<int32_t>(shape.mid), across.size * pixel},
                                    tiles_.swaps_axes() ? across : down,
                                    {length / image, image}};
    const int32_t origin =
        Larger(-down.step, 0) * (down.size - 1) + Larger(-across.step, 0) * (across.size - 1);

    const OffsetTable table(offsets_, length, origin * kGatheredBytes, spare_, other_spare_);
    int32_t divisor = 1;
    int32_t overrun = 0;  // How far the inner axes would go on at a step of this one.
    for (const Axis& axis : innermost_first) {
      if (axis.size == 1) continue;
      table.AddTerm((axis.step - overrun) * kGatheredBytes, divisor);
      divisor *= axis.size;
      overrun = axis.size * axis.step;
    }
  }

  __aicore__ inline void Apply(const AscendC::LocalTensor<uint8_t>& output,
                               const AscendC::LocalTensor<uint8_t>& input, int32_t bytes) {
    const int32_t lanes = bytes / kLaneBytes;
    if constexpr (kWidens) {
      AscendC::Cast(As<half>(spare_), input, AscendC::RoundMode::CAST_NONE, lanes);
      AscendC::Gather(As<half>(other_spare_), As<half>(spare_), offsets_, 0, lanes);
      AscendC::Cast(output, As<half>(other_spare_), AscendC::RoundMode::CAST_NONE, lanes);
    } else {
      AscendC::Gather(As<Lane>(output), As<Lane>(input), offsets_, 0, lanes);
    }
  }

  const RotateTiling& tiling_;
  const RotateTiles tiles_;
  TileStream<uint8_t> stream_;
  AscendC::LocalTensor<uint32_t> offsets_;
  AscendC::LocalTensor<float> spare_;
  AscendC::LocalTensor<float> other_spare_;
};

}  // namespace tao
