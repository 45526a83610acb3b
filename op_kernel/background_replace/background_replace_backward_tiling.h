#pragma once

#include "background_replace_tiling.h"

// Numbered as BlendTerm in csrc/ops/background_replace/background_replace_backward.h, which
// describes a pass.
enum class SummedTerm : int32_t { kNone, kBackground, kMask, kGrad };

struct BackgroundReplaceBackwardTiling {
  BlendTiles tiles;
  BlendOperand grad;
  BlendOperand background;
  BlendOperand source;
  BlendOperand mask;
  BlendOperand frames;  // How the gradients that need no sum lie.
  BlendOperand sums;    // Of one part. Without a term, the same as `frames`.
  int64_t parts;
  int64_t tasks_per_part;  // A task makes the sums of one tile,
  int64_t tiles_per_sum;   // from its part of so many tiles of terms.
  SummedTerm term;
  bool makes_background_grad;
  bool makes_source_grad;
};

namespace tao {

// How Gather lays out the terms that lie within a tile, so that vector additions can sum them: in
// rows of whole blocks, with one term of every sum in each.
struct TermRows {
  TAO_HOST_DEVICE TermRows(const BlendOperand& sums, const BlendTiles& tiles) {
    if (sums.form == BlendForm::kPerPixel) {
      count = tiles.channels;
      length = tiles.tile_pixels;
      lane_step = tiles.channels;
    } else if (sums.form == BlendForm::kPeriodic) {
      // Additions of whole blocks first bring the tile down to this many periods.
      count = kPerBlock<float>;
      length = RoundUp(sums.period, kPerBlock<float>);
      row_step = sums.period;
    }
  }

  int32_t count = 0;
  int32_t length = 0;
  int32_t row_step = 1;  // In the tile, from the terms of one row to those of the next.
  int32_t lane_step = 1;
};

struct BackgroundReplaceBackwardBuffers : BlendBudget {
  TAO_HOST_DEVICE explicit BackgroundReplaceBackwardBuffers(
      const BackgroundReplaceBackwardTiling& tiling) {
    const BlendTiles& tiles = tiling.tiles;
    const TermRows rows(tiling.sums, tiles);
    const int64_t length = tiles.tile_pixels * tiles.channels;
    const int64_t gathered = rows.count * rows.length;
    const int64_t float_bytes = RoundUp(Larger(length, gathered) * sizeof(float), kBankPeriodBytes);
    grad_floats = Buffer(float_bytes);
    background_floats = Buffer(tiling.term == SummedTerm::kMask ? float_bytes : 0);
    // Half a period puts each instruction's two sources in different bank groups.
    terms = Buffer(float_bytes + kBankPeriodBytes / 2);
    source_floats = Buffer(background_floats.bytes);
    mask_floats = Buffer(tiling.mask.form == BlendForm::kAbsent ? 0 : float_bytes);
    scratch = Buffer(float_bytes);
    offsets = Buffer(gathered * sizeof(uint32_t));
    grad = BuffersOf(tiling.grad, tiles);
    background = BuffersOf(tiling.background, tiles);
    source = BuffersOf(tiling.source, tiles);
    mask = BuffersOf(tiling.mask, tiles);
    const int32_t outputs_per_tile = tiling.makes_background_grad + tiling.makes_source_grad;
    outputs = Queue(kDoubleBuffered + outputs_per_tile,
                    Larger(length * tiling.frames.element_bytes,
                           ValueCount(tiling.sums, tiles.tile_pixels) * tiling.sums.element_bytes));
  }

  UbBuffer grad_floats, background_floats, terms, source_floats, mask_floats, scratch, offsets;
  BlendOperandBuffers grad, background, source, mask;
  UbBuffer outputs;
};

}  // namespace tao
