// The gradient of affine_grid's theta: the upstream gradient times each coordinate, added up.
//
// Runs of tiles are summed into the workspace, and then each image's sums are added. The runs do
// not depend on the number of cores, so neither do the bits of the result.
#include "common/ascendc.h"

#include "sampling/affine_grid/coordinates.h"

namespace tao::affine_grid {

class TileSummer {
 public:
  __aicore__ inline TileSummer(AscendC::TPipe& pipe, const AffineGridTiling& tiling,
                               GM_ADDR upstream, GM_ADDR sums)
      : tiling_(tiling),
        buffers_(tiling),
        upstream_(GlobalOf<uint8_t>(upstream)),
        sums_(GlobalOf<float>(sums)),
        coordinates_(pipe, tiling, buffers_),
        of_run_(Reserve<float>(pipe, buffers_.patterns)),
        of_tile_(of_run_[kLanes]) {
    Reserve(pipe, loaded_, buffers_.tiles);
    Reserve(pipe, results_, buffers_.theta);
  }

  __aicore__ inline void Run() {
    const Range share = CoreShare(tiling_.batch * tiling_.sums_per_image);
    for (int64_t sum = share.begin; sum < share.end; ++sum) {
      const int64_t base = sum / tiling_.sums_per_image * tiling_.tiles_per_image;
      const int64_t first = sum % tiling_.sums_per_image * tiling_.tiles_per_sum;
      const int64_t end = Smaller(first + tiling_.tiles_per_sum, tiling_.tiles_per_image);
      AscendC::Duplicate(of_run_, 0.0f, kLanes);
      for (int64_t tile = first; tile < end; ++tile) AddTile(TileAt(tiling_, base + tile));
      Store(sum);
    }
  }

 private:
  static constexpr int32_t kLanes = kMostTerms * kPatternLanes;

  __aicore__ inline void AddTile(const Tile& tile) {
    const int32_t bytes = BytesOf(tiling_.element);
    Bytes loaded = loaded_.AllocTensor<uint8_t>();
    CopyIn(loaded, upstream_[tile.first * bytes], tile.count * bytes);
    loaded_.EnQue(loaded);
    coordinates_.MoveTo(tile);
    AscendC::Duplicate(of_tile_, 0.0f, kLanes);

    loaded = loaded_.DeQue<uint8_t>();
    const bool widens = tiling_.element != Element::kFloat;
    const Floats values = widens ? coordinates_.scratch(1) : As<float>(loaded);
    if (widens) PairsToFloats(values, loaded, tiling_.element, tile.count);
    for (int32_t axis = 0; axis < tiling_.rank; ++axis) {
      AscendC::Mul(coordinates_.scratch(0), values, coordinates_[axis], tile.count);
      AddUp(of_tile_[axis * kPatternLanes], coordinates_.scratch(0), tile.count);
    }
    AddUp(of_tile_[tiling_.rank * kPatternLanes], values, tile.count);
    loaded_.FreeTensor(loaded);
    AscendC::Add(of_run_, of_run_, of_tile_, kLanes);
  }

  // Into one pattern of lanes, each of which belongs to one component.
  __aicore__ static inline void AddUp(const Floats& pattern, const Floats& values, int32_t count) {
    const AscendC::BinaryRepeatParams running(1, 1, 1, 0, kPatternBlocks, 0);
    const uint8_t repeats = count / kPatternLanes;
    const int32_t rest = count % kPatternLanes;
    if (repeats > 0) {
      AscendC::Add(pattern, values, pattern, uint64_t{kPatternLanes}, repeats, running);
    }
    if (rest > 0) AscendC::Add(pattern, pattern, values[count - rest], rest);
  }

  __aicore__ inline void Store(int64_t sum) {
    constexpr uint64_t kEverySecondLane = 0x555555555555;
    constexpr uint64_t kEveryThirdLane = 0x249249249249;
    const int32_t terms = tiling_.rank + 1;
    Floats result = results_.AllocTensor<float>();
    AscendC::Duplicate(result, 0.0f, kThetaLanes);
    for (int32_t row = 0; row < tiling_.rank; ++row) {
      const uint64_t mask[2] = {(tiling_.rank == 2 ? kEverySecondLane : kEveryThirdLane) << row, 0};
      AscendC::WholeReduceSum(result[row * terms], of_run_, mask, terms, 1, 1, kPatternBlocks);
    }
    results_.EnQue(result);
    result = results_.DeQue<float>();
    CopyOut(sums_[sum * kThetaLanes], result, kThetaLanes);
    results_.FreeTensor(result);
  }

  const AffineGridTiling& tiling_;
  const Buffers buffers_;
  const AscendC::GlobalTensor<uint8_t> upstream_;
  const AscendC::GlobalTensor<float> sums_;
  Coordinates coordinates_;
  const Floats of_run_;  // A pattern for each column of theta.
  const Floats of_tile_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
};

__aicore__ inline void WriteTotals(AscendC::TPipe& pipe, const AffineGridTiling& tiling,
                                   GM_ADDR all_sums, GM_ADDR gradient) {
  const TotalBuffers buffers;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results;
  Reserve(pipe, loaded, buffers.sums);
  Reserve(pipe, results, buffers.result);
  const int32_t count = tiling.sums_per_image;
  const int32_t length = tiling.rank * (tiling.rank + 1) * BytesOf(tiling.element);
  const Range share = CoreShare(tiling.batch);
  for (int64_t image = share.begin; image < share.end; ++image) {
    Floats sums = loaded.AllocTensor<float>();
    CopyIn(sums, GlobalOf<float>(all_sums)[image * count * kThetaLanes], count * kThetaLanes);
    loaded.EnQue(sums);
    sums = loaded.DeQue<float>();
    for (int32_t left = count; left > 1; left -= left / 2) {
      AscendC::Add(sums, sums, sums[(left - left / 2) * kThetaLanes], left / 2 * kThetaLanes);
    }
    Bytes result = results.AllocTensor<uint8_t>();
    if (tiling.element == Element::kFloat) AscendC::DataCopy(As<float>(result), sums, kThetaLanes);
    FromFloats(result, sums, tiling.element, kThetaLanes);
    loaded.FreeTensor(sums);
    results.EnQue(result);
    result = results.DeQue<uint8_t>();
    CopyOut(GlobalOf<uint8_t>(gradient)[image * length], result, length);
    results.FreeTensor(result);
  }
}

}  // namespace tao::affine_grid

extern "C" __global__ __aicore__ void tao_affine_grid_backward(GM_ADDR upstream, GM_ADDR gradient,
                                                               GM_ADDR workspace,
                                                               GM_ADDR tiling_data) {
  TAO_BARRIER_KERNEL();
  REGISTER_TILING_DEFAULT(AffineGridTiling);
  GET_TILING_DATA(tiling, tiling_data);
  AscendC::TPipe pipe;
  GM_ADDR sums = AscendC::GetUserWorkspace(workspace);
  tao::affine_grid::TileSummer(pipe, tiling, upstream, sums).Run();
  tao::AwaitAllCores();
  pipe.Reset();
  tao::affine_grid::WriteTotals(pipe, tiling, sums, gradient);
}
