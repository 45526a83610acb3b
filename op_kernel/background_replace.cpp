// background_replace: source * mask + background * (1 - mask), in float32, rounded once.
//
// Each input is loaded as it lies in GM and broadcast in UB (background_replace/operand.h). A core
// takes the same run of pixels from one plane after another, so what the planes share is loaded and
// converted once: the mask of a frame's colour planes, a still behind many frames, a colour.
#include "common/ascendc.h"

#include "background_replace/background_replace_tiling.h"
#include "background_replace/operand.h"
#include "common/cores.h"

namespace tao {
using namespace AscendC;

// The tiles of floats. Two sources of one instruction take twice as long if they start in the same
// bank group, and a destination delays the sources near it unless it does start in theirs. So each
// instruction's second source is half a period out of step with the first, and far from its result.
struct BlendFloats {
  __aicore__ inline BlendFloats(TPipe& pipe, const BackgroundReplaceBuffers& buffers) {
    source = Reserve<float>(pipe, buffers.source_floats);
    background = Reserve<float>(pipe, buffers.background_floats);
    ones = Reserve<float>(pipe, buffers.ones);
    complement = Reserve<float>(pipe, buffers.complement);
    mask = Reserve<float>(pipe, buffers.mask_floats);
    scratch = Reserve<float>(pipe, buffers.scratch);
    Duplicate(ones, 1.0f, kPerRepeat<float>);
  }

  LocalTensor<float> source;
  LocalTensor<float> background;
  LocalTensor<float> ones;  // One repeat.
  LocalTensor<float> complement;
  LocalTensor<float> mask;
  LocalTensor<float> scratch;
};

template <typename T>
class BackgroundReplace {
 public:
  __aicore__ inline BackgroundReplace(TPipe& pipe, const BackgroundReplaceTiling& tiling,
                                      GM_ADDR background, GM_ADDR source, GM_ADDR mask,
                                      GM_ADDR result)
      : tiles_(tiling.tiles),
        result_(GlobalOf<T>(result)),
        buffers_(tiling),
        floats_(pipe, buffers_),
        spreader_(tiles_, floats_.scratch),
        background_(pipe, background, tiling.background, tiles_, buffers_.background,
                    floats_.background, floats_.scratch),
        source_(pipe, source, tiling.source, tiles_, buffers_.source, floats_.source,
                floats_.scratch),
        mask_(pipe, mask, tiling.mask, tiles_, buffers_.mask, floats_.mask, floats_.scratch) {
    Reserve(pipe, outputs_, buffers_.outputs);
    if (background == result) background_.NeverReadPastTiles();
    if (source == result) source_.NeverReadPastTiles();
    if (mask == result) mask_.NeverReadPastTiles();
  }

  __aicore__ inline void Run() {
    const Range share = CoreShare(tiles_.tiles_per_plane * tiles_.planes);
    for (int64_t item = share.begin; item < share.end; ++item) {
      const int64_t plane = item % tiles_.planes;
      const BlendTile tile = TileOf(plane, item / tiles_.planes);
      if (tile.pixels <= 0) continue;
      const int32_t length = tile.pixels * tiles_.channels;
      mask_.Fetch(tile);
      background_.Fetch(tile);
      source_.Fetch(tile);

      if (mask_.Update(spreader_)) Complement();
      background_.Update(spreader_);
      source_.Update(spreader_);
      LocalTensor<T> output = outputs_.template AllocTensor<T>();
      Blend(output, length);
      outputs_.EnQue(output);

      output = outputs_.template DeQue<T>();
      CopyOut(result_[(plane * tiles_.pixels + tile.first_pixel) * tiles_.channels], output,
              length);
      outputs_.FreeTensor(output);
    }
  }

 private:
  // Alignment shifts a plane's tiles, which can leave its last one empty.
  __aicore__ inline BlendTile TileOf(int64_t plane, int64_t position) const {
    BlendTile tile;
    tile.SetPixels(tiles_, position, (plane * tiles_.pixels) & (tiles_.pixel_alignment - 1));
    for (int32_t dim = 0; dim < tiles_.plane_rank; ++dim) {
      tile.plane_index[dim] = TakeDigit(plane, tiles_.plane_shape[dim]);
    }
    return tile;
  }

  // Over a whole tile, since a periodic mask also serves the longer tiles that may follow.
  __aicore__ inline void Complement() {
    constexpr uint64_t kLanes = kPerRepeat<float>;
    const uint8_t repeats = CeilDiv(tiles_.tile_pixels * tiles_.channels, kLanes);
    Sub(floats_.complement, floats_.ones, floats_.mask, kLanes, repeats,
        BinaryRepeatParams(1, 1, 1, kBlocksPerRepeat, 0, kBlocksPerRepeat));
  }

  // Two products, rather than background + mask * difference, give back either pixel exactly.
  __aicore__ inline void Blend(const LocalTensor<T>& output, int32_t length) {
    const LocalTensor<float> sum = FloatsFor(output, floats_.source);
    Mul(sum, floats_.source, floats_.mask, length);
    MulAddDst(sum, floats_.background, floats_.complement, length);
    if constexpr (kIsSame<T, uint8_t>) {
      // Only half casts to bytes. Rounding to an integer first avoids rounding twice.
      const LocalTensor<half> halves = As<half>(floats_.scratch);
      if constexpr (kChip.has_every_cast) {
        Cast(As<int16_t>(halves), sum, RoundMode::CAST_RINT, length);
        Cast(halves, As<int16_t>(halves), RoundMode::CAST_NONE, length);
      } else {
        Cast(As<int32_t>(sum), sum, RoundMode::CAST_RINT, length);
        SetDeqScale(static_cast<half>(1.0f));
        Cast(halves, As<int32_t>(sum), RoundMode::CAST_NONE, length);
      }
      Cast(output, halves, RoundMode::CAST_NONE, length);
    } else {
      Narrow(output, sum, length);
    }
  }

  const BlendTiles& tiles_;
  const GlobalTensor<T> result_;
  const BackgroundReplaceBuffers buffers_;
  BlendFloats floats_;
  PixelSpreader spreader_;
  Operand background_;
  Operand source_;
  Operand mask_;
  TQue<TPosition::VECOUT, 1> outputs_;
};

}  // namespace tao

extern "C" __global__ __aicore__ void tao_background_replace(GM_ADDR background, GM_ADDR source,
                                                             GM_ADDR mask, GM_ADDR result,
                                                             GM_ADDR workspace, GM_ADDR tiling) {
  TAO_VECTOR_KERNEL();
  REGISTER_TILING_DEFAULT(BackgroundReplaceTiling);
  GET_TILING_DATA(plan, tiling);
  AscendC::TPipe pipe;
  tao::BackgroundReplace<DTYPE_SOURCE>(pipe, plan, background, source, mask, result).Run();
}
