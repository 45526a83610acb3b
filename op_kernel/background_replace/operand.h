// One input of the blend, presented as a float for each element of the current tile.
#pragma once

#include "kernel_operator.h"

#include "../background_replace_tiling.h"
#include "../common/convert.h"
#include "../common/copy.h"
#include "broadcast.h"

namespace tao {

struct BlendTile {
  int64_t plane_index[kBlendPlaneDims];
  int64_t first_pixel;
  int32_t pixels;
};

class Operand {
 public:
  // `floats` is the operand's own, and `scratch` shared. Both have room for a tile.
  __aicore__ inline Operand(AscendC::TPipe& pipe, GM_ADDR address, const BlendOperand& layout,
                            const BackgroundReplaceTiling& tiling,
                            const AscendC::LocalTensor<float>& floats,
                            const AscendC::LocalTensor<float>& scratch)
      : layout_(layout),
        plane_rank_(tiling.plane_rank),
        bytes_(GlobalOf<uint8_t>(address)),
        floats_(floats),
        scratch_(scratch) {
    per_pixel_ = layout.form == BlendForm::kDense      ? tiling.channels
                 : layout.form == BlendForm::kPerPixel ? 1
                                                       : 0;
    pipe.InitBuffer(queue_, kDoubleBuffered, CountFor(tiling.tile_pixels) * layout.element_bytes);
    if (layout.form != BlendForm::kDense) {
      broadcaster_.Init(pipe, layout, tiling.channels, tiling.tile_pixels, floats, scratch);
    }
  }

  // Starts to load the tile's values, unless the previous tile had the same ones.
  __aicore__ inline void Fetch(const BlendTile& tile) {
    int64_t offset = tile.first_pixel * per_pixel_;
    for (int32_t dim = 0; dim < plane_rank_; ++dim) {
      offset += tile.plane_index[dim] * layout_.plane_strides[dim];
    }
    const int32_t count = CountFor(tile.pixels);
    fetched_ = offset != offset_ || count != count_;
    if (!fetched_) return;
    offset_ = offset;
    count_ = count;
    const AscendC::LocalTensor<uint8_t> raw = queue_.AllocTensor<uint8_t>();
    CopyIn(raw, bytes_[offset * layout_.element_bytes], count * layout_.element_bytes);
    queue_.EnQue(raw);
  }

  // Brings the floats up to date with the last Fetch, and returns whether they changed.
  __aicore__ inline bool Update() {
    if (!fetched_) return false;
    const bool dense = layout_.form == BlendForm::kDense;
    const AscendC::LocalTensor<float>& values = dense ? floats_ : scratch_;
    AscendC::LocalTensor<uint8_t> raw = queue_.DeQue<uint8_t>();
    ToFloats(values, raw, As<half>(dense ? scratch_ : floats_));
    queue_.FreeTensor(raw);
    if (layout_.scale != 1.0f) AscendC::Muls(values, values, layout_.scale, count_);
    if (!dense) broadcaster_.Expand(count_);
    return true;
  }

 private:
  __aicore__ inline int32_t CountFor(int32_t pixels) const {
    return layout_.form == BlendForm::kPeriodic ? layout_.period : pixels * per_pixel_;
  }

  __aicore__ inline void ToFloats(const AscendC::LocalTensor<float>& values,
                                  const AscendC::LocalTensor<uint8_t>& raw,
                                  const AscendC::LocalTensor<half>& spare) {
    switch (layout_.element) {
      case BlendElement::kUint8:
        AscendC::Cast(spare, raw, AscendC::RoundMode::CAST_NONE, count_);
        Widen(values, spare, count_);
        break;
      case BlendElement::kHalf:
        Widen(values, As<half>(raw), count_);
        break;
      case BlendElement::kBfloat16:
        Widen(values, As<bfloat16_t>(raw), count_);
        break;
      case BlendElement::kFloat:
        AscendC::DataCopy(values, As<float>(raw), RoundUp(count_, kPerBlock<float>));
        break;
    }
  }

  const BlendOperand& layout_;
  const int32_t plane_rank_;
  const AscendC::GlobalTensor<uint8_t> bytes_;
  const AscendC::LocalTensor<float> floats_;
  const AscendC::LocalTensor<float> scratch_;
  int32_t per_pixel_;  // Values that it holds for each pixel.
  AscendC::TQue<AscendC::TPosition::VECIN, 1> queue_;
  Broadcaster broadcaster_;
  int64_t offset_ = 0;
  int32_t count_ = 0;
  bool fetched_ = false;
};

}  // namespace tao
