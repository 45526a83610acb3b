// One input of the blend, presented as a float for each element of the current tile.
#pragma once

#include "kernel_operator.h"

#include "../common/convert.h"
#include "../common/copy.h"
#include "../common/element_casts.h"
#include "background_replace_tiling.h"
#include "broadcast.h"

namespace tao {

struct BlendTile {
  // Takes the tile at `position` of a plane whose tiles all begin `shift` pixels early.
  __aicore__ inline void SetPixels(const BlendTiles& tiles, int64_t position, int64_t shift) {
    const int64_t start = position * tiles.tile_pixels - shift;
    first_pixel = Larger(CutBefore(start, tiles.pixels, tiles.least_pixels), 0);
    pixels = CutBefore(start + tiles.tile_pixels, tiles.pixels, tiles.least_pixels) - first_pixel;
  }

  // Of the tile's first value in the operand, in elements.
  __aicore__ inline int64_t OffsetIn(const BlendOperand& operand, int32_t plane_rank) const {
    int64_t offset = operand.form == BlendForm::kPeriodic ? 0 : first_pixel * operand.period;
    for (int32_t dim = 0; dim < plane_rank; ++dim) {
      offset += plane_index[dim] * operand.plane_strides[dim];
    }
    return offset;
  }

  int64_t plane_index[kBlendPlaneDims];
  int64_t first_pixel;
  int32_t pixels;
};

class Operand {
 public:
  // `floats` is the operand's own, and `scratch` shared. Both have room for a tile.
  __aicore__ inline Operand(AscendC::TPipe& pipe, GM_ADDR address, const BlendOperand& layout,
                            const BlendTiles& tiles, const BlendOperandBuffers& buffers,
                            const AscendC::LocalTensor<float>& floats,
                            const AscendC::LocalTensor<float>& scratch)
      : layout_(layout),
        plane_rank_(tiles.plane_rank),
        bytes_(GlobalOf<uint8_t>(address)),
        readable_bytes_(layout.bytes),
        floats_(floats),
        scratch_(scratch) {
    Reserve(pipe, queue_, buffers.loaded);
    if (layout.form == BlendForm::kPerPixel || layout.form == BlendForm::kPeriodic) {
      broadcaster_.Init(pipe, layout, tiles, buffers.offsets, floats, scratch);
    }
  }

  // For an operand that is also the result: what lies past a tile may be in the course of a write.
  __aicore__ inline void NeverReadPastTiles() { readable_bytes_ = 0; }

  // Starts to load the tile's values, unless the previous tile had the same ones.
  __aicore__ inline void Fetch(const BlendTile& tile) {
    if (layout_.form == BlendForm::kAbsent) return;
    const int64_t offset = tile.OffsetIn(layout_, plane_rank_);
    const int32_t count = ValueCount(layout_, tile.pixels);
    fetched_ = offset != offset_ || count != count_;
    if (!fetched_) return;
    offset_ = offset;
    count_ = count;
    const int64_t start = offset * layout_.element_bytes;
    const AscendC::LocalTensor<uint8_t> raw = queue_.AllocTensor<uint8_t>();
    CopyIn(raw, bytes_[start], count * layout_.element_bytes, readable_bytes_ - start);
    queue_.EnQue(raw);
  }

  // Brings the floats up to date with the last Fetch, and returns whether they changed.
  __aicore__ inline bool Update(PixelSpreader& spreader) {
    if (!fetched_) return false;
    const bool dense = layout_.form == BlendForm::kDense;
    const AscendC::LocalTensor<float>& values = dense ? floats_ : scratch_;
    AscendC::LocalTensor<uint8_t> raw = queue_.DeQue<uint8_t>();
    ToFloats(values, raw, layout_.element, count_, As<uint8_t>(dense ? scratch_ : floats_));
    queue_.FreeTensor(raw);
    if (layout_.scale != 1.0f) AscendC::Muls(values, values, layout_.scale, count_);
    if (!dense) broadcaster_.Expand(count_, spreader);
    return true;
  }

 private:
  const BlendOperand& layout_;
  const int32_t plane_rank_;
  const AscendC::GlobalTensor<uint8_t> bytes_;
  int64_t readable_bytes_;
  const AscendC::LocalTensor<float> floats_;
  const AscendC::LocalTensor<float> scratch_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> queue_;
  Broadcaster broadcaster_;
  int64_t offset_ = 0;
  int32_t count_ = 0;
  bool fetched_ = false;
};

}  // namespace tao
