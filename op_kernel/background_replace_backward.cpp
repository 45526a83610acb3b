// One pass of the gradients of background_replace;
// csrc/ops/background_replace/background_replace_backward.h says what that is. The planes, tiles
// and operands are those of the forward pass.
//
// A task owns the sums of one tile. It takes every tile that adds to them, in a fixed order, and
// writes them once. So there are no atomics, and the bits do not depend on the number of cores.
#include "common/ascendc.h"

#include "background_replace/background_replace_backward_tiling.h"
#include "background_replace/operand.h"
#include "background_replace/sums.h"
#include "common/cores.h"

namespace tao {
using namespace AscendC;

struct BlendInputs {
  GM_ADDR grad;
  GM_ADDR background;
  GM_ADDR source;
  GM_ADDR mask;
};

struct BlendOutputs {
  GlobalTensor<uint8_t> background_grad;
  GlobalTensor<uint8_t> source_grad;
  GlobalTensor<uint8_t> sums;
};

// The tiles of floats, in the order that their buffers' sizes assume.
struct BlendBackwardFloats {
  __aicore__ inline BlendBackwardFloats(TPipe& pipe,
                                        const BackgroundReplaceBackwardBuffers& buffers)
      : grad(Reserve<float>(pipe, buffers.grad_floats)),
        background(Reserve<float>(pipe, buffers.background_floats)),
        terms(Reserve<float>(pipe, buffers.terms)),
        source(Reserve<float>(pipe, buffers.source_floats)),
        mask(Reserve<float>(pipe, buffers.mask_floats)),
        scratch(Reserve<float>(pipe, buffers.scratch)) {}

  LocalTensor<float> grad, background, terms, source, mask, scratch;
};

class BackgroundReplaceBackward {
 public:
  __aicore__ inline BackgroundReplaceBackward(TPipe& pipe,
                                              const BackgroundReplaceBackwardTiling& tiling,
                                              const BlendInputs& inputs,
                                              const BlendOutputs& outputs)
      : tiling_(tiling),
        tiles_(tiling.tiles),
        results_(outputs),
        buffers_(tiling),
        floats_(pipe, buffers_),
        spreader_(tiles_, floats_.scratch),
        grad_(pipe, inputs.grad, tiling.grad, tiles_, buffers_.grad, floats_.grad, floats_.scratch),
        background_(pipe, inputs.background, tiling.background, tiles_, buffers_.background,
                    floats_.background, floats_.scratch),
        source_(pipe, inputs.source, tiling.source, tiles_, buffers_.source, floats_.source,
                floats_.scratch),
        mask_(pipe, inputs.mask, tiling.mask, tiles_, buffers_.mask, floats_.mask, floats_.scratch),
        sums_(pipe, tiling.sums, tiles_, buffers_.offsets, floats_.terms, floats_.scratch) {
    Reserve(pipe, outputs_, buffers_.outputs);
  }

  __aicore__ inline void Run() {
    const bool has_term = tiling_.term != SummedTerm::kNone;
    const Range share = CoreShare(tiling_.parts * tiling_.tasks_per_part);
    for (int64_t task = share.begin; task < share.end; ++task) {
      const int64_t part = task / tiling_.tasks_per_part;
      BlendTile tile{};
      Locate(tile, task % tiling_.tasks_per_part, false);
      if (has_term) sums_.Clear();
      const Range summed = EvenShare(tiling_.tiles_per_sum, tiling_.parts, part);
      for (int64_t index = summed.begin; index < summed.end; ++index) {
        Locate(tile, index, true);
        Take(tile);
      }
      if (has_term)
        Write(results_.sums[part * tiling_.sums.bytes], tiling_.sums, tile, sums_.Finish());
    }
  }

 private:
  // Sets the tile's place along the dims that are summed over, or along the others.
  __aicore__ inline void Locate(BlendTile& tile, int64_t index, bool summed) const {
    for (int32_t dim = 0; dim < tiles_.plane_rank; ++dim) {
      if ((tiling_.sums.plane_strides[dim] == 0) == summed) {
        tile.plane_index[dim] = TakeDigit(index, tiles_.plane_shape[dim]);
      }
    }
    if ((tiling_.sums.form == BlendForm::kPeriodic) == summed) tile.SetPixels(tiles_, index, 0);
  }

  __aicore__ inline void Take(const BlendTile& tile) {
    const int32_t length = tile.pixels * tiles_.channels;
    const LocalTensor<float>& scratch = floats_.scratch;
    mask_.Fetch(tile);
    grad_.Fetch(tile);
    background_.Fetch(tile);
    source_.Fetch(tile);

    mask_.Update(spreader_);
    grad_.Update(spreader_);
    if (tiling_.makes_source_grad) {
      Mul(scratch, floats_.grad, floats_.mask, length);
      Write(results_.source_grad, tiling_.frames, tile, scratch);
    }
    if (tiling_.makes_background_grad || tiling_.term == SummedTerm::kBackground) {
      Muls(scratch, floats_.mask, -1.0f, length);
      Adds(scratch, scratch, 1.0f, length);
      if (tiling_.makes_background_grad) {
        Mul(scratch, floats_.grad, scratch, length);
        Write(results_.background_grad, tiling_.frames, tile, scratch);
      } else {
        MulAddDst(floats_.terms, floats_.grad, scratch, length);
      }
    }
    if (tiling_.term == SummedTerm::kMask) {
      background_.Update(spreader_);
      source_.Update(spreader_);
      Sub(scratch, floats_.source, floats_.background, length);
      MulAddDst(floats_.terms, floats_.grad, scratch, length);
    } else if (tiling_.term == SummedTerm::kGrad) {
      Add(floats_.terms, floats_.terms, floats_.grad, length);
    }
  }

  // Rounds the tile's values of one result, and sends them to their place.
  __aicore__ inline void Write(const GlobalTensor<uint8_t>& result, const BlendOperand& layout,
                               const BlendTile& tile, const LocalTensor<float>& values) {
    const int32_t count = ValueCount(layout, tile.pixels);
    LocalTensor<uint8_t> output = outputs_.AllocTensor<uint8_t>();
    if (layout.element == Element::kFloat) {
      DataCopy(As<float>(output), values, RoundUp(count, kPerBlock<float>));
    } else {
      FromFloats(output, values, layout.element, count);
    }
    outputs_.EnQue(output);
    output = outputs_.DeQue<uint8_t>();
    CopyOut(result[tile.OffsetIn(layout, tiles_.plane_rank) * layout.element_bytes], output,
            count * layout.element_bytes);
    outputs_.FreeTensor(output);
  }

  const BackgroundReplaceBackwardTiling& tiling_;
  const BlendTiles& tiles_;
  const BlendOutputs results_;
  const BackgroundReplaceBackwardBuffers buffers_;
  const BlendBackwardFloats floats_;
  PixelSpreader spreader_;
  Operand grad_;
  Operand background_;
  Operand source_;
  Operand mask_;
  const TileSums sums_;
  TQue<TPosition::VECOUT, 1> outputs_;
};

}  // namespace tao

extern "C" __global__ __aicore__ void tao_background_replace_backward(
    GM_ADDR grad, GM_ADDR background, GM_ADDR source, GM_ADDR mask, GM_ADDR background_grad,
    GM_ADDR source_grad, GM_ADDR sums, GM_ADDR workspace, GM_ADDR tiling) {
  TAO_VECTOR_KERNEL();
  REGISTER_TILING_DEFAULT(BackgroundReplaceBackwardTiling);
  GET_TILING_DATA(plan, tiling);
  AscendC::TPipe pipe;
  const tao::BlendOutputs outputs{tao::GlobalOf<uint8_t>(background_grad),
                                  tao::GlobalOf<uint8_t>(source_grad),
                                  tao::GlobalOf<uint8_t>(sums)};
  tao::BackgroundReplaceBackward(pipe, plan, {grad, background, source, mask}, outputs).Run();
}
