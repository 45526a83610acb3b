// background_replace: source * mask + background * (1 - mask), in float32, rounded once.
//
// Each input is loaded as it lies in GM and broadcast in UB (background_replace/operand.h). A core
// takes the same run of pixels from one plane after another, so what the planes share is loaded and
// converted once: the mask of a frame's colour planes, a still behind many frames, a colour.
#include "common/ascendc.h"

#include "background_replace/operand.h"
#include "background_replace_tiling.h"
#include "common/cores.h"

namespace tao {
using namespace AscendC;

// The tiles of floats. Two sources of one instruction take twice as long if they start in the same
// bank group, and a destination delays the sources near it unless it does start in theirs. So each
// instruction's second source is half a period out of step with the first, and far from its result.
struct BlendFloats {
  __aicore__ inline BlendFloats(TPipe& pipe, int32_t tile_length) {
    constexpr int32_t kPeriod = kBankPeriodBytes / sizeof(float);
    const int32_t length = RoundUp(tile_length, kPeriod);
    source = Reserve<float>(pipe, length);
    background = Reserve<float>(pipe, length);
    ones = Reserve<float>(pipe, kPeriod / 2);
    complement = Reserve<float>(pipe, length);
    mask = Reserve<float>(pipe, length);
    scratch = Reserve<float>(pipe, length);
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
                                      GM_ADDR background, GM_ADDR source, GM_ADDR mask)
      : tiling_(tiling),
        floats_(pipe, tiling.tile_pixels * tiling.channels),
        background_(pipe, background, tiling.background, tiling, floats_.background,
                    floats_.scratch),
        source_(pipe, source, tiling.source, tiling, floats_.source, floats_.scratch),
        mask_(pipe, mask, tiling.mask, tiling, floats_.mask, floats_.scratch) {
    pipe.InitBuffer(outputs_, kDoubleBuffered, tiling.tile_pixels * tiling.channels * sizeof(T));
  }

  __aicore__ inline void Run(const GlobalTensor<T>& result) {
    const Range share = CoreShare(tiling_.tiles_per_plane * tiling_.planes);
    for (int64_t item = share.begin; item < share.end; ++item) {
      const int64_t plane = item % tiling_.planes;
      const BlendTile tile = TileOf(plane, item / tiling_.planes);
      if (tile.pixels <= 0) continue;
      const int32_t length = tile.pixels * tiling_.channels;
      mask_.Fetch(tile);
      background_.Fetch(tile);
      source_.Fetch(tile);

      if (mask_.Update()) Complement();
      background_.Update();
      source_.Update();
      LocalTensor<T> output = outputs_.template AllocTensor<T>();
      Blend(output, length);
      outputs_.EnQue(output);

      output = outputs_.template DeQue<T>();
      CopyOut(result[(plane * tiling_.pixels + tile.first_pixel) * tiling_.channels], output,
              length);
      outputs_.FreeTensor(output);
    }
  }

 private:
  // Alignment shifts a plane's tiles, which can leave its last one empty.
  __aicore__ inline BlendTile TileOf(int64_t plane, int64_t position) const {
    const int64_t shift = (plane * tiling_.pixels) & (tiling_.pixel_alignment - 1);
    const int64_t start = position * tiling_.tile_pixels - shift;
    BlendTile tile;
    tile.first_pixel = Larger(start, 0);
    tile.pixels = Smaller(start + tiling_.tile_pixels, tiling_.pixels) - tile.first_pixel;
    for (int32_t dim = 0; dim < tiling_.plane_rank; ++dim) {
      tile.plane_index[dim] = TakeDigit(plane, tiling_.plane_shape[dim]);
    }
    return tile;
  }

  // Over a whole tile, since a periodic mask also serves the longer tiles that may follow.
  __aicore__ inline void Complement() {
    constexpr uint64_t kLanes = kPerRepeat<float>;
    const uint8_t repeats = CeilDiv(tiling_.tile_pixels * tiling_.channels, kLanes);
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
      const LocalTensor<int16_t> integers = As<int16_t>(floats_.scratch);
      const LocalTensor<half> halves = As<half>(floats_.scratch);
      Cast(integers, sum, RoundMode::CAST_RINT, length);
      Cast(halves, integers, RoundMode::CAST_NONE, length);
      Cast(output, halves, RoundMode::CAST_NONE, length);
    } else {
      Narrow(output, sum, length);
    }
  }

  const BackgroundReplaceTiling& tiling_;
  BlendFloats floats_;
  Operand background_;
  Operand source_;
  Operand mask_;
  TQue<TPosition::VECOUT, 1> outputs_;
};

}  // namespace tao

extern "C" __global__ __aicore__ void tao_background_replace(GM_ADDR background, GM_ADDR source,
                                                             GM_ADDR mask, GM_ADDR result,
                                                             GM_ADDR workspace, GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  REGISTER_TILING_DEFAULT(BackgroundReplaceTiling);
  GET_TILING_DATA(plan, tiling);
  AscendC::TPipe pipe;
  tao::BackgroundReplace<DTYPE_SOURCE>(pipe, plan, background, source, mask)
      .Run(tao::GlobalOf<DTYPE_SOURCE>(result));
}
