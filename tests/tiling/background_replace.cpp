#include "op_host/background_replace/background_replace_backward_plan.h"
#include "op_host/background_replace/background_replace_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;

namespace {

using Shape = std::vector<int64_t>;

// The pass that sums the terms of `sums`, beside both gradients of the frames.
void ExpectBackward(const Shape& frames, const Shape& sums, const Platform& platform) {
  const BlendInput whole{frames, Element::kFloat}, summed{sums, Element::kFloat};
  const BackgroundReplaceBackwardProblem problem{
      whole, whole, whole, summed, whole, summed, 5, SummedTerm::kMask, true, true};
  const auto [tiling, blocks] = PlanBackgroundReplaceBackward(problem, platform);
  const BlendTiles& tiles = tiling.tiles;
  EXPECT(blocks >= 1 && blocks <= platform.core_count);
  EXPECT(BackgroundReplaceBackwardBuffers(tiling).bytes() <= platform.ub_bytes);
  EXPECT(tiles.tile_pixels % kPerBlock<float> == 0);
  EXPECT(tiles.tiles_per_plane * tiles.tile_pixels >= tiles.pixels);
  EXPECT(tiling.tasks_per_part * tiling.tiles_per_sum == tiles.planes * tiles.tiles_per_plane);

  Platform three_cores = platform;
  three_cores.core_count = 3;
  EXPECT(PlanBackgroundReplaceBackward(problem, three_cores).tiling.tiles.tile_pixels ==
         tiles.tile_pixels);
}

BackgroundReplaceTiling Checked(const Shape& background, const Shape& source, const Shape& mask,
                                Element element, const Platform& platform) {
  const auto [tiling, blocks] = PlanBackgroundReplace(
      {{background, element}, {source, element}, {mask, Element::kFloat}}, platform);
  int64_t elements = 1;
  for (const int64_t size : source) elements *= size;
  EXPECT(tiling.tiles.planes * tiling.tiles.pixels * tiling.tiles.channels == elements);
  EXPECT(blocks >= 1 && blocks <= platform.core_count);
  EXPECT(elements < 1 << 20 || blocks == platform.core_count);
  EXPECT(tiling.tiles.tiles_per_plane * tiling.tiles.tile_pixels -
             (tiling.tiles.pixel_alignment - 1) >=
         tiling.tiles.pixels);
  EXPECT(tiling.tiles.tile_pixels % tiling.tiles.pixel_alignment == 0);
  EXPECT(tiling.tiles.tile_pixels * tiling.tiles.channels <= kMaxRepeats * kPerRepeat<float>);
  EXPECT(tiling.tiles.channels > kBlendMaxTransposedChannels ||
         tiling.tiles.tile_pixels % kBlendPixelGroup == 0);
  EXPECT(BackgroundReplaceBuffers(tiling).bytes() <= platform.ub_bytes);
  EXPECT(tiling.source.form == BlendForm::kDense);
  if (element == Element::kFloat) {
    for (const Shape& sums : {background, mask}) ExpectBackward(source, sums, platform);
  }
  return tiling;
}

void ExpectPlanar(int64_t frames, int64_t pixels, Element element, const Platform& platform) {
  const BackgroundReplaceTiling tiling =
      Checked({1, 3, 1}, {frames, 3, pixels}, {frames, 1, pixels}, element, platform);
  EXPECT(tiling.tiles.channels == 1 && tiling.tiles.plane_rank == 2);
  EXPECT(tiling.background.form == BlendForm::kPeriodic && tiling.background.period == 1);
  EXPECT(tiling.background.plane_strides[0] == 1 && tiling.background.plane_strides[1] == 0);
  EXPECT(tiling.source.plane_strides[0] == pixels && tiling.source.plane_strides[1] == 3 * pixels);
  EXPECT(tiling.mask.form == BlendForm::kDense);
  EXPECT(tiling.mask.plane_strides[0] == 0 && tiling.mask.plane_strides[1] == pixels);
}

void ExpectInterleaved(int64_t pixels, int64_t channels, Element element,
                       const Platform& platform) {
  const Shape frames{2, pixels, channels};
  const BackgroundReplaceTiling still =
      Checked({1, pixels, channels}, frames, {2, pixels, 1}, element, platform);
  EXPECT(still.tiles.channels == channels && still.tiles.planes == 2);
  EXPECT(still.background.form == BlendForm::kDense && still.background.plane_strides[0] == 0);
  EXPECT(still.mask.form == BlendForm::kPerPixel && still.mask.plane_strides[0] == pixels);
  EXPECT((still.mask.gather_length > 0) == (channels > kBlendMaxTransposedChannels));

  const BackgroundReplaceTiling colour =
      Checked({1, 1, channels}, frames, {2, 1, 1}, element, platform);
  EXPECT(colour.background.form == BlendForm::kPeriodic && colour.background.period == channels);
  EXPECT(colour.mask.form == BlendForm::kPeriodic && colour.mask.period == 1);
}

}  // namespace

int main() {
  constexpr int64_t kHuge = (int64_t{1} << 32) + 5;
  for (const Platform& platform : PlatformsThatMeet(kBlendNeeds)) {
    for (const Element element : {Element::kUint8, Element::kHalf, Element::kFloat}) {
      Checked({1}, {1}, {1}, element, platform);
      Checked({kHuge}, {kHuge}, {kHuge}, element, platform);
      ExpectPlanar(kHuge, 513, element, platform);
      for (const int64_t pixels : {int64_t{513}, int64_t{1083 * 1917}, kHuge}) {
        ExpectPlanar(4, pixels, element, platform);
        for (const int64_t channels : {2, 3, 8, 9, 511, 512}) {
          ExpectInterleaved(pixels, channels, element, platform);
        }
      }
    }
  }
}
