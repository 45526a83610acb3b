// What the host tells the grid_sample kernel. Axes are in the grid's order: x, y, z.
#pragma once

#include <cstdint>

namespace tao::grid_sample {

constexpr int32_t kMaxRank = 3;

// Rows of a tile are padded to this many lanes, so that each starts on a block in any dtype. It is
// also the number of rows that one transposing instruction takes.
constexpr int32_t kRowLanes = 16;
// Bounds are kept for groups of this many lanes, so a part of a tile is a run of whole groups.
constexpr int32_t kGroupLanes = 64;
// A planar tile's arrays hold a multiple of this, so that its groups' bounds fill whole blocks.
constexpr int32_t kPlanarLaneUnit = 512;
constexpr int32_t kMostPlanarLanes = 2048;
constexpr int32_t kBoundsBytes = 1024;
// How many points of a planar image have their corners fetched before they are blended.
constexpr int32_t kPlanarPatchLanes = 256;
// The packing pass moves at most this many elements at a time, in runs of this many pixels.
constexpr int32_t kPackElements = 8192;
constexpr int32_t kPackPixelUnit = 128;

// Speeds on one of 48 busy cores. These only choose between ways that give the same result.
constexpr int32_t kCopyCycles = 21;  // The least for an instruction.
constexpr int32_t kBurstCycles = 8;
constexpr int32_t kLatencyCycles = 180;
constexpr int32_t kL2BytesPerCycle = 58;
constexpr int32_t kBlendedPerCycle = 4;  // Corners that are gathered, weighed and added.

enum Packing : int32_t { kNever, kAlways, kIfGridIsIrregular };

// From a normalised coordinate g to pixels: (g + 1) * scale + shift, reflected if the padding asks
// for that, then clamped to [lowest, highest].
struct Axis {
  int64_t size;
  float scale;
  float shift;
  float period;  // Of the reflection. Both are 0 where it has a single point to land on.
  float inverse_period;
  float lowest;
  float highest;
};

// How the output is cut into tasks: one tile of one image's points, for some of its channels.
struct Tiles {
  int64_t grid_size[kMaxRank];  // The grid's dims, with narrow ones merged into the next.
  int64_t count[kMaxRank];
  int64_t channels_per_task;
  int64_t channel_groups;
  int64_t task_count;
  int32_t size[kMaxRank];
  int32_t row_lanes;    // size[0], padded
  int32_t lanes;        // All rows, padded to whole groups.
  int32_t array_lanes;  // The room in each array that has an entry for every lane.
};

struct Planar {
  Tiles tiles;
  int32_t arena_bytes;        // UB for pixels.
  int32_t most_fetch_cycles;  // For one channel of a tile. Above this, packing is faster.
};

struct Packed {
  Tiles tiles;
  int64_t slabs_offset;   // In the workspace, after an int32 for each core.
  int64_t slab_count;     // Per image. A slab holds `slab_channels` floats for each pixel.
  int32_t slab_channels;  // Whole blocks.
  int32_t patch_lanes;    // Points blended at a time; a multiple of kRowLanes.
};

}  // namespace tao::grid_sample

struct GridSampleTiling {
  int64_t batch;
  int64_t channels;
  int64_t pixels;  // Per channel of the input.
  int64_t points;  // Per channel of the output.
  tao::grid_sample::Axis axes[tao::grid_sample::kMaxRank];
  tao::grid_sample::Planar planar;
  tao::grid_sample::Packed packed;
  int32_t taps;     // Pixels read along each axis: 2 for bilinear, 1 for nearest.
  int32_t packing;  // A Packing.
  bool reflects;
  bool channels_last;
  bool has_32_bit_addresses;  // Vector instructions can number the pixels exactly.
};
