// The sums of the blend's backward pass: a tile of terms, added up over its channels or its pixels.
#pragma once

#include "kernel_operator.h"

#include "../common/buffers.h"
#include "../common/offsets.h"
#include "background_replace_backward_tiling.h"

namespace tao {

class TileSums {
 public:
  // The caller adds one tile after another to `terms`, element by element. That and `scratch` have
  // room for a tile, and for its TermRows.
  __aicore__ inline TileSums(AscendC::TPipe& pipe, const BlendOperand& sums,
                             const BlendTiles& tiles, const UbBuffer& offsets,
                             const AscendC::LocalTensor<float>& terms,
                             const AscendC::LocalTensor<float>& scratch)
      : sums_(sums),
        rows_(sums, tiles),
        length_(tiles.tile_pixels * tiles.channels),
        terms_(terms),
        scratch_(scratch),
        offsets_(Reserve<uint32_t>(pipe, offsets)) {
    if (rows_.count == 0) return;
    constexpr int32_t kFloatBytes = sizeof(float);
    const OffsetTable table(offsets_, rows_.count * rows_.length, 0, terms, scratch);
    table.AddTerm(rows_.lane_step * kFloatBytes, 1);
    table.AddTerm((rows_.row_step - rows_.length * rows_.lane_step) * kFloatBytes, rows_.length);
  }

  __aicore__ inline void Clear() const { AscendC::Duplicate(terms_, 0.0f, length_); }

  // Returns the sums in their order in GM. It overwrites the terms and the scratch.
  __aicore__ inline const AscendC::LocalTensor<float>& Finish() const {
    if (sums_.form == BlendForm::kDense) return terms_;
    if (sums_.form == BlendForm::kPeriodic) {
      const int32_t row_length = rows_.count * sums_.period;
      AddRows(terms_, length_ / row_length, row_length);
    }
    AscendC::Gather(scratch_, terms_, offsets_, 0, rows_.count * rows_.length);
    AddRows(scratch_, rows_.count, rows_.length);
    return scratch_;
  }

 private:
  // Leaves their sum in the first.
  __aicore__ inline static void AddRows(const AscendC::LocalTensor<float>& rows, int32_t count,
                                        int32_t length) {
    while (count > 1) {
      const int32_t folded = count / 2;
      count -= folded;
      AscendC::Add(rows, rows, rows[count * length], folded * length);
    }
  }

  const BlendOperand& sums_;
  const TermRows rows_;
  const int32_t length_;
  const AscendC::LocalTensor<float> terms_;
  const AscendC::LocalTensor<float> scratch_;
  const AscendC::LocalTensor<uint32_t> offsets_;
};

}  // namespace tao
