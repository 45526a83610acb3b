#include "csrc/cpu/sampling/forward.h"

#include <optional>

#include "csrc/cpu/core/buffer.h"
#include "csrc/cpu/sampling/cache_plan.h"
#include "csrc/cpu/sampling/copies.h"
#include "csrc/cpu/sampling/pixels.h"
#include "csrc/cpu/sampling/shortcuts.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

// Positions are found in Position, and pixels are blended in Real.
template <typename Real, typename Position, int kTaps>
class ForwardPass {
 public:
  ForwardPass(const ForwardProblem& problem, const Threads& threads)
      : problem_(problem),
        reader_(problem.locations),
        plan_(plan_for_cache(problem, course_of(problem, reader_), threads.count)),
        points_(problem.points()),
        lines_(points_ / plan_.line_points),
        tiles_(lines_ * divide_up(plan_.line_points, plan_.tile_points)),
        groups_(divide_up(problem.channels, plan_.group_channels)),
        whole_group_(problem, plan_, plan_.group_channels) {
    if (const int64_t rest = problem.channels % plan_.group_channels)
      last_group_.emplace(problem, plan_, rest);
    if (plan_.tile_images > 1) image_offsets_.emplace(points_, problem.image_stride);
  }

  // A task is one tile of one channel group.
  void run(const Threads& threads) const {
    const int64_t batch = problem_.locations.batch;
    const int64_t tasks = divide_up(batch, plan_.tile_images) * groups_ * tiles_;
    const int64_t task_samples = batch * problem_.channels * points_ / tasks;
    threads.share(tasks, divide_up(kSamplesPerThread, task_samples * (kTaps == 4 ? 4 : 1)),
                  [this](int64_t begin, int64_t end) {
                    image_offsets_ ? run_across_images(begin, end) : run_within_images(begin, end);
                  });
  }

 private:
  // What depends on the number of channels in a group.
  struct Group {
    Group(const ForwardProblem& problem, const CachePlan& plan, int64_t count)
        : channels(count),
          is_copied(plan.copies_groups && gains_by_interleaving(problem, count)),
          layout(is_copied ? interleaved(problem.layout, count) : problem.layout),
          kernels(kernels_for(problem, layout, count)),
          locator(layout, problem.rule, kernels.unused_weight, problem.fill != nullptr) {}

    int64_t channels;
    bool is_copied;
    Layout layout;  // of what the kernels read
    PixelKernels<Real, kTaps> kernels;
    Locator<Position, kTaps, 1> locator;
  };

  static PixelKernels<Real, kTaps> kernels_for(const ForwardProblem& problem, const Layout& layout,
                                               int64_t channels) {
    if constexpr (kTaps == 1) {
      return nearest_kernels<Real>(problem.element_bytes, layout, channels, problem.interleaves);
    } else {
      return blend_kernels<Real, kTaps>(problem.dtype, layout, channels);
    }
  }

  // A tile between locate and gather.
  struct Tile {
    Positions<Position> positions;
    Cell<Real, kTaps> cells[kTilePoints / kWidth<Real>];
    SplitPoints split;
  };

  // One channel group of the images that share a tile, or else of one image.
  struct Part {
    const Group* group;
    int64_t image, channel;
    int images;
    TileSamples samples;  // from its first point on
  };

  Part part_at(int64_t index) const {
    const int64_t image = index / groups_ * plan_.tile_images,
                  channel = index % groups_ * plan_.group_channels;
    const int64_t bytes = problem_.element_bytes, channels = problem_.channels;
    const Group& group = channel + plan_.group_channels > channels ? *last_group_ : whole_group_;
    const int64_t channel_stride = problem_.interleaves ? 1 : points_;
    const int64_t input = image * problem_.image_stride + channel * problem_.layout.channel_stride;
    const int64_t output = image * channels * points_ + channel * channel_stride;
    const int64_t fill = channel * (kTaps == 1 ? bytes : sizeof(Real));
    return {
        &group,
        image,
        channel,
        static_cast<int>(std::min<int64_t>(plan_.tile_images, problem_.locations.batch - image)),
        {.input = static_cast<const char*>(problem_.input) + input * bytes,
         .output = static_cast<char*>(problem_.output) + output * bytes,
         .fill = problem_.fill ? static_cast<const char*>(problem_.fill) + fill : nullptr,
         .channels = group.channels,
         .channel_stride = channel_stride,
         .point_stride = problem_.interleaves ? channels : 1,
         .lookahead = plan_.lookahead}};
  }

  // Where an image has one tile or more.
  void run_within_images(int64_t begin, int64_t end) const {
    const int64_t bytes = problem_.element_bytes, plane_stride = problem_.layout.channel_stride;
    const int64_t step = lines_ > 1 ? plan_.line_points : std::min<int64_t>(kTilePoints, points_);
    const Buffer copy(plan_.copies_groups ? plan_.group_channels * problem_.layout.span() * bytes
                                          : 0);
    Tile tile;
    for (int64_t index = begin / tiles_; index * tiles_ < end; ++index) {
      auto [group, image, channel, images, samples] = part_at(index);
      const bool is_last = channel + group->channels == problem_.channels;
      const uintptr_t next_planes =
          reinterpret_cast<uintptr_t>(samples.input) +
          bytes * (is_last ? problem_.image_stride - channel * plane_stride
                           : group->channels * plane_stride);
      if (group->is_copied) {
        interleave({samples.input, bytes, group->channels, plane_stride}, problem_.layout.span(),
                   copy.data());
        samples.input = copy.data();
      }
      char* const output = static_cast<char*>(samples.output);
      samples.output_ahead = step * samples.point_stride;
      const int64_t first = std::max<int64_t>(begin - index * tiles_, 0);
      int64_t line = first % lines_, column = first / lines_ * plan_.tile_points;
      for (int64_t left = std::min(end - index * tiles_, tiles_) - first; left > 0; --left) {
        const int64_t point = line * plan_.line_points + column;
        samples.points = std::min<int64_t>(plan_.tile_points, plan_.line_points - column);
        samples.output = output + point * samples.point_stride * bytes;
        samples.lookahead.lane = (line + kWidth<Real> / 2) % kWidth<Real>;
        samples.lookahead.next_planes =
            next_planes + point / kWidth<Real> * plan_.lookahead.bytes_per_vector;
        reader_.read(image, point, samples.points, tile.positions, step - samples.points);
        samples.upcoming = tile.positions.upcoming;
        locate(*group, samples.points, tile);
        gather(*group, tile, samples);
        if (++line == lines_) line = 0, column += plan_.tile_points;
      }
    }
  }

  // Where a tile has several images. It is located a turn early, so that its pixels can be fetched.
  void run_across_images(int64_t begin, int64_t end) const {
    const int64_t bytes = problem_.element_bytes;
    // Planes do not continue from one image into the next, so they go through a buffer.
    const bool deals = problem_.channels > 1 && !problem_.interleaves;
    const Buffer buffer(deals ? plan_.group_channels * kTilePoints * bytes : 0);
    Tile tiles[2];
    Part parts[2];
    for (int64_t index = begin; index <= end; ++index) {
      if (index < end) {
        Tile& tile = tiles[index % 2];
        auto& [group, image, channel, images, samples] = parts[index % 2] = part_at(index);
        samples.points = images * points_;
        samples.output_ahead = samples.points * samples.point_stride;
        reader_.read(image, 0, samples.points, tile.positions);
        locate(*group, samples.points, tile);
        image_offsets_->add_to(tile.cells, samples.points);
        if (plan_.touches_images)
          touch_cells(group->layout, tile.cells, samples.points, samples.input, bytes);
      }
      if (index == begin) continue;
      auto& [group, image, channel, images, samples] = parts[(index - 1) % 2];
      samples.upcoming = tiles[std::min(index, end - 1) % 2].positions.upcoming;
      void* const output = samples.output;
      if (deals)
        samples.output = buffer.data(), samples.channel_stride = kTilePoints,
        samples.output_ahead = 0;
      gather(*group, tiles[(index - 1) % 2], samples);
      if (deals) {
        deal_to_images({buffer.data(), bytes, group->channels, kTilePoints}, images, points_,
                       output, problem_.channels * points_);
      }
    }
  }

  void locate(const Group& group, int points, Tile& tile) const {
    if constexpr (std::is_same_v<Position, Real>) {
      group.locator.locate(tile.positions, points, tile.cells, tile.split);
    } else {
      Cell<Position, kTaps> wide[kTilePoints / kWidth<Position>];
      group.locator.locate(tile.positions, points, wide, tile.split);
      narrow_cells(wide, group.layout.axes, points, tile.cells);
    }
  }

  void gather(const Group& group, const Tile& tile, const TileSamples& samples) const {
    group.kernels.tile(group.layout, tile.cells, samples);
    if (kTaps > 1 && tile.split.count > 0) redo_singly(group, tile.split, tile.positions, samples);
  }

  // The taps of these points wrap around the image, so none is outside.
  [[gnu::noinline]] void redo_singly(const Group& group, const SplitPoints& split,
                                     const Positions<Position>& positions,
                                     const TileSamples& samples) const {
    const Layout& layout = group.layout;
    for (const int point : std::span(split.points, split.count)) {
      WeightedPixel pixels[kTaps * kTaps * kTaps];
      pixels[0] = {image_offsets_ ? (*image_offsets_)[point] : 0, 1};
      int count = 1;
      for (int axis = 0; axis < layout.axes; ++axis, count *= kTaps) {
        const auto taps = group.locator.taps_of(axis, positions.along[axis][point]);
        for (int tap = kTaps - 1; tap >= 0; --tap) {
          const int64_t offset = static_cast<int64_t>(taps.pixels[tap][0]) * layout.strides[axis];
          for (int index = 0; index < count; ++index) {
            pixels[tap * count + index] = {pixels[index].offset + offset,
                                           pixels[index].weight * taps.weights[tap][0]};
          }
        }
      }
      group.kernels.point(layout, std::span(pixels, count), samples, point);
    }
  }

  const ForwardProblem& problem_;
  PositionReader<Position> reader_;
  CachePlan plan_;
  int64_t points_, lines_, tiles_, groups_;
  Group whole_group_;
  std::optional<Group> last_group_;  // if it has fewer channels
  std::optional<ImageOffsets> image_offsets_;
};

template <int kTaps>
void sample_with(const ForwardProblem& problem, const Threads& threads) {
  if (problem.dtype == c10::ScalarType::Double) {
    ForwardPass<double, double, kTaps>(problem, threads).run(threads);
  } else if (needs_double_positions(problem.layout, problem.rule)) {
    ForwardPass<float, double, kTaps>(problem, threads).run(threads);
  } else {
    ForwardPass<float, float, kTaps>(problem, threads).run(threads);
  }
}

// Images that all read at the same positions are the channels of one image, if their planes are
// evenly spaced. Each point is then located once for many of them.
void join_images(ForwardProblem& problem) {
  PlainLocations& locations = problem.locations;
  const bool shares_positions =
      locations.matrix.batch_stride == 0 &&
      std::ranges::all_of(locations.components,
                          [](const auto& component) { return component.batch_stride == 0; });
  if (locations.batch > 1 && shares_positions && !problem.fill && !problem.interleaves &&
      problem.points() >= kWidth<float> &&
      (problem.channels == 1 ||
       problem.image_stride == problem.channels * problem.layout.channel_stride)) {
    problem.layout.channel_stride = problem.image_stride / problem.channels;
    problem.channels *= std::exchange(locations.batch, 1);
  }
}

// The kernels load neighbours along x together, so an image one pixel wide becomes one row.
void lay_column_flat(ForwardProblem& problem) {
  Layout& layout = problem.layout;
  PlainLocations& locations = problem.locations;
  if (layout.axes != 2 || layout.sizes[0] > 1 || locations.source == Source::kTransform) return;
  for (PerAxis* values : {&layout.sizes, &layout.strides, &locations.input_sizes})
    std::swap((*values)[0], (*values)[1]);
  std::swap(locations.components[0], locations.components[1]);
  locations.first_dim_first = !locations.first_dim_first;
}

}  // namespace

void sample_forward(ForwardProblem problem, const Threads& threads) {
  join_images(problem);
  lay_column_flat(problem);
  problem.interleaves |= problem.points() == 1;
  switch (problem.rule.filter) {
    case Filter::kNearest:
      if (try_nearest_2d(problem, threads)) return;
      return sample_with<1>(problem, threads);
    case Filter::kLinear:
      if (try_small_images(problem, threads) || try_sparse_points(problem, threads)) return;
      return sample_with<2>(problem, threads);
    case Filter::kCubic:
      return sample_with<4>(problem, threads);
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
