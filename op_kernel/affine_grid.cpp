// affine_grid. Each column of theta is repeated into a pattern of lanes, which every repeat of an
// instruction reads again. A tile is then the sum of those patterns times its coordinates.
#include "common/ascendc.h"

#include "sampling/affine_grid/coordinates.h"

namespace tao::affine_grid {

class GridWriter {
 public:
  __aicore__ inline GridWriter(AscendC::TPipe& pipe, const AffineGridTiling& tiling, GM_ADDR theta,
                               GM_ADDR grid)
      : tiling_(tiling),
        buffers_(tiling),
        bytes_(BytesOf(tiling.element)),
        theta_(theta, tiling.batch * ThetaBytes()),
        grid_(GlobalOf<uint8_t>(grid)),
        coordinates_(pipe, tiling, buffers_),
        patterns_(Reserve<float>(pipe, buffers_.patterns)),
        offsets_(As<int32_t>(patterns_[kMostTerms * kPatternLanes])) {
    Reserve(pipe, results_, buffers_.tiles);
    Reserve(pipe, loaded_, buffers_.theta);
    // Lane i takes row i % rank and column i / kPatternLanes.
    const int32_t row_bytes = (tiling.rank + 1) * bytes_;
    const OffsetTable table(As<uint32_t>(offsets_), PatternLanes(), 0, coordinates_.scratch(0),
                            coordinates_.scratch(1));
    table.AddTerm(row_bytes, 1);
    table.AddTerm(-tiling.rank * row_bytes, tiling.rank);
    table.AddTerm(bytes_, kPatternLanes);
  }

  __aicore__ inline void Run() {
    const Range share = CoreShare(tiling_.batch * tiling_.tiles_per_image);
    for (int64_t index = share.begin, image = -1; index < share.end; ++index) {
      const Tile tile = TileAt(tiling_, index);
      if (tile.image != image) LoadTheta(image = tile.image);
      coordinates_.MoveTo(tile);
      Write(tile);
    }
  }

 private:
  __aicore__ inline int32_t ThetaBytes() const {
    return tiling_.rank * (tiling_.rank + 1) * bytes_;
  }
  __aicore__ inline int32_t PatternLanes() const { return (tiling_.rank + 1) * kPatternLanes; }

  __aicore__ inline void LoadTheta(int64_t image) {
    Bytes loaded = loaded_.AllocTensor<uint8_t>();
    CopyIn(loaded, theta_[image * ThetaBytes()], ThetaBytes());
    loaded_.EnQue(loaded);
    loaded = loaded_.DeQue<uint8_t>();
    GatherFloats(patterns_, As<uint8_t>(coordinates_.scratch(0)), loaded, tiling_.element, offsets_,
                 0, PatternLanes());
    loaded_.FreeTensor(loaded);
  }

  __aicore__ inline void Write(const Tile& tile) {
    const AscendC::BinaryRepeatParams strides(1, 1, 1, kPatternBlocks, kPatternBlocks, 0);
    const uint64_t mask = kPatternLanes;
    const uint8_t repeats = CeilDiv(tile.count, kPatternLanes);
    Bytes result = results_.AllocTensor<uint8_t>();
    const Floats sums =
        tiling_.element == Element::kFloat ? As<float>(result) : coordinates_.scratch(0);
    AscendC::Mul(sums, coordinates_[0], patterns_, mask, repeats, strides);
    for (int32_t axis = 1; axis < tiling_.rank; ++axis) {
      AscendC::MulAddDst(sums, coordinates_[axis], patterns_[axis * kPatternLanes], mask, repeats,
                         strides);
    }
    AscendC::Add(sums, sums, patterns_[tiling_.rank * kPatternLanes], mask, repeats, strides);
    FromFloats(result, sums, tiling_.element, tile.count);
    results_.EnQue(result);
    result = results_.DeQue<uint8_t>();
    CopyOut(grid_[tile.first * bytes_], result, tile.count * bytes_);
    results_.FreeTensor(result);
  }

  const AffineGridTiling& tiling_;
  const Buffers buffers_;
  const int32_t bytes_;
  const Input<uint8_t> theta_;
  const AscendC::GlobalTensor<uint8_t> grid_;
  Coordinates coordinates_;
  const Floats patterns_;
  const Ints offsets_;  // In theta, for each lane of the patterns.
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
};

}  // namespace tao::affine_grid

extern "C" __global__ __aicore__ void tao_affine_grid(GM_ADDR theta, GM_ADDR grid,
                                                      GM_ADDR workspace, GM_ADDR tiling_data) {
  TAO_VECTOR_KERNEL();
  REGISTER_TILING_DEFAULT(AffineGridTiling);
  GET_TILING_DATA(tiling, tiling_data);
  AscendC::TPipe pipe;
  tao::affine_grid::GridWriter(pipe, tiling, theta, grid).Run();
}
