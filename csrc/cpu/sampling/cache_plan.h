// How the forward pass walks the image so that it stays in cache. The plan never changes a result.
#pragma once

#include "csrc/cpu/sampling/course.h"
#include "csrc/cpu/sampling/lookahead.h"

namespace torch_ascend_ops::cpu::sampling {

struct CachePlan {
  int64_t group_channels;  // each group goes over all the points, which are located anew
  // The points are cut into lines of this length, and those into tiles. The first tile of every
  // line comes before the second of any. So with one line they are in order, and with a line for
  // each output row they run down strips.
  int64_t line_points;
  int tile_points = kTilePoints;
  int tile_images = 1;
  bool copies_groups = false;  // a thread interleaves a group's planes, and samples its copy
  bool touches_images =
      false;  // a tile's images are far apart, and all prefetched before the first is read
  Lookahead lookahead{};
};

CachePlan plan_for_cache(const ForwardProblem& problem, const Course& course, int64_t threads);

// Whether the kernels are faster on this many channels if those are adjacent.
bool gains_by_interleaving(const ForwardProblem& problem, int64_t channels);

// Of a copy that has the same pixels with this many channels side by side.
inline Layout interleaved(Layout layout, int64_t channels) {
  for (int64_t& stride : layout.strides) stride *= channels;
  layout.channel_stride = 1;
  return layout;
}

}  // namespace torch_ascend_ops::cpu::sampling
