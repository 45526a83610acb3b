// How a pass of the blend's gradients is divided into tiles and tasks.
#pragma once

#include "op_host/background_replace/background_replace_plan.h"
#include "op_kernel/background_replace/background_replace_backward_tiling.h"

namespace tao {

// `frames` has the whole shape, of rank 1 to kBlendMaxRank.
struct BackgroundReplaceBackwardProblem {
  BlendInput grad, background, source, mask, frames, sums;
  int64_t parts;
  SummedTerm term;
  bool makes_background_grad;
  bool makes_source_grad;
};

struct BackgroundReplaceBackwardPlan {
  BackgroundReplaceBackwardTiling tiling;
  int32_t used_cores;
};

namespace blend_plan {

inline BackgroundReplaceBackwardTiling BackwardTiling(
    const BackgroundReplaceBackwardProblem& problem, const BlendTiles& tiles) {
  const BlendInput& sums = problem.term == SummedTerm::kNone ? problem.frames : problem.sums;
  BackgroundReplaceBackwardTiling tiling{tiles,
                                         Describe(problem.grad, tiles),
                                         Describe(problem.background, tiles),
                                         Describe(problem.source, tiles),
                                         Describe(problem.mask, tiles),
                                         Describe(problem.frames, tiles),
                                         Describe(sums, tiles),
                                         problem.parts,
                                         1,
                                         1,
                                         problem.term,
                                         problem.makes_background_grad,
                                         problem.makes_source_grad};
  const auto count = [&](bool summed, int64_t size) {
    (summed ? tiling.tiles_per_sum : tiling.tasks_per_part) *= size;
  };
  count(tiling.sums.form == BlendForm::kPeriodic, tiles.tiles_per_plane);
  for (int32_t dim = 0; dim < tiles.plane_rank; ++dim) {
    count(tiling.sums.plane_strides[dim] == 0, tiles.plane_shape[dim]);
  }
  return tiling;
}

}  // namespace blend_plan

inline BackgroundReplaceBackwardPlan PlanBackgroundReplaceBackward(
    const BackgroundReplaceBackwardProblem& problem, const Platform& platform) {
  using namespace blend_plan;
  BlendTiles tiles;
  int32_t step = 0, longest = 0;
  // A last dim is taken as channels if a block of such pixels fits, which TermRows needs.
  for (int32_t max_channels = kMaxChannels; longest == 0; max_channels /= 2) {
    tiles = PlanesOf(problem.frames.shape, max_channels);
    step = Larger(PixelStep(tiles.channels), kPerBlock<float>);
    // The tiles decide the order of a sum, so they follow the chip and not the cores at hand.
    longest = LongestTile(tiles, step, PlatformOf(platform.chip), [&](int32_t pixels) {
      tiles.tile_pixels = pixels;
      return BackgroundReplaceBackwardBuffers(BackwardTiling(problem, tiles));
    });
  }
  CutEvenly(tiles, step, longest);

  BackgroundReplaceBackwardTiling tiling = BackwardTiling(problem, tiles);
  const BlendOperand &sums = tiling.sums, &frames = tiling.frames;
  int32_t least_pixels = LeastCopied(platform.chip, frames.period * frames.element_bytes);
  const int32_t least_sums = LeastCopied(platform.chip, sums.period * sums.element_bytes);
  if (sums.form != BlendForm::kPeriodic) least_pixels = Larger(least_pixels, least_sums);
  const int32_t cores =
      BlockCount(tiling.tiles, tiling.parts * tiling.tasks_per_part, least_pixels, platform);
  return {tiling, sums.form == BlendForm::kPeriodic && least_sums > 1 ? 1 : cores};
}

}  // namespace tao
