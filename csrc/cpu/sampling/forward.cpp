#include "csrc/cpu/sampling/forward.h"

#include <optional>

#include "csrc/cpu/core/buffer.h"
#include "csrc/cpu/sampling/cache_plan.h"
#include "csrc/cpu/sampling/copies.h"
#include "csrc/cpu/sampling/one_channel/one_channel.h"
#include "csrc/cpu/sampling/pixels.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

// Positions are found in Position, and pixels are blended in Real.
template <typename Real, typename Position, int kTaps>
class ForwardPass {
 public:
  ForwardPass(const ForwardProblem& problem, const Threads& threads)
      : problem_(problem),
        reader_(problem.locations),
        plan_(plan_for_cache(problem, reader_, threads.count)),
        points_(problem.points()),
        lines_(points_ / plan_.line_points),
        tiles_(lines_ * divide_up(plan_.line_points, kTilePoints)),
        groups_(divide_up(problem.channels, plan_.group_channels)),
        deals_(plan_.tile_images > 1 && problem.channels > 1 && !problem.interleaves),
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
                  [this](int64_t begin, int64_t end) { run_tasks(begin, end); });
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

  void run_tasks(int64_t begin, int64_t end) const {
    const int64_t plane = plan_.copies_groups ? problem_.layout.span() : deals_ ? kTilePoints : 0;
    const Buffer buffer(plan_.group_channels * plane * problem_.element_bytes);
    for (int64_t unit = begin / tiles_; unit * tiles_ < end; ++unit) {
      const Range tiles{std::max<int64_t>(begin - unit * tiles_, 0),
                        std::min(end - unit * tiles_, tiles_)};
      run_group(unit / groups_ * plan_.tile_images, unit % groups_, tiles, buffer.data());
    }
  }

  void run_group(int64_t image, int64_t index, Range tiles, void* buffer) const {
    const bool is_last = index == groups_ - 1;
    const Group& group = is_last && last_group_ ? *last_group_ : whole_group_;
    const int64_t bytes = problem_.element_bytes, channels = problem_.channels;
    const int64_t channel = index * plan_.group_channels,
                  plane_stride = problem_.layout.channel_stride;
    const int images = std::min<int64_t>(plan_.tile_images, problem_.locations.batch - image);
    const int64_t channel_stride = problem_.interleaves ? 1 : points_;
    const int64_t point_stride = problem_.interleaves ? channels : 1;
    const int64_t step =
        lines_ > 1 ? plan_.line_points : std::min<int64_t>(kTilePoints, images * points_);
    char* const output = static_cast<char*>(problem_.output) +
                         (image * channels * points_ + channel * channel_stride) * bytes;
    TileSamples samples{.input = static_cast<const char*>(problem_.input) +
                                 (image * problem_.image_stride + channel * plane_stride) * bytes,
                        .fill = problem_.fill ? static_cast<const char*>(problem_.fill) +
                                                    channel * (kTaps == 1 ? bytes : sizeof(Real))
                                              : nullptr,
                        .channels = group.channels,
                        .channel_stride = deals_ ? kTilePoints : channel_stride,
                        .point_stride = point_stride,
                        .output_ahead = deals_ ? 0 : step * point_stride,
                        .lookahead = plan_.lookahead};
    if (group.is_copied) {
      interleave({samples.input, bytes, group.channels, plane_stride}, problem_.layout.span(),
                 buffer);
      samples.input = buffer;
    }
    const uintptr_t next_planes = reinterpret_cast<uintptr_t>(problem_.input) +
                                  bytes * (is_last ? (image + 1) * problem_.image_stride
                                                   : image * problem_.image_stride +
                                                         (channel + group.channels) * plane_stride);

    Positions<Position> positions;
    int64_t line = tiles.begin % lines_, column = tiles.begin / lines_ * kTilePoints;
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const int64_t point = line * plan_.line_points + column;
      samples.points = std::min<int64_t>(kTilePoints, images * plan_.line_points - column);
      samples.output = deals_ ? buffer : output + point * point_stride * bytes;
      samples.lookahead.lane = (line + kWidth<Real> / 2) % kWidth<Real>;
      samples.lookahead.next_planes =
          next_planes + point / kWidth<Real> * plan_.lookahead.bytes_per_vector;
      reader_.read(image, point, samples.points, positions, step - samples.points);
      samples.upcoming = positions.upcoming;
      sample_tile(group, positions, samples);
      if (++line == lines_) line = 0, column += kTilePoints;
    }
    if (deals_)
      deal_to_images({buffer, bytes, group.channels, kTilePoints}, images, points_, output,
                     channels * points_);
  }

  void sample_tile(const Group& group, const Positions<Position>& positions,
                   const TileSamples& samples) const {
    Cell<Real, kTaps> cells[kTilePoints / kWidth<Real>];
    SplitPoints split;
    if constexpr (std::is_same_v<Position, Real>) {
      group.locator.locate(positions, samples.points, cells, split);
    } else {
      Cell<Position, kTaps> wide[kTilePoints / kWidth<Position>];
      group.locator.locate(positions, samples.points, wide, split);
      narrow_cells(wide, group.layout.axes, samples.points, cells);
    }
    if (image_offsets_) image_offsets_->add_to(cells, samples.points);
    group.kernels.tile(group.layout, cells, samples);
    if (kTaps > 1 && split.count > 0) redo_singly(group, split, positions, samples);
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
  bool deals_;  // a tile's planes do not continue from image to image, so it goes through a buffer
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
ForwardProblem simplified(ForwardProblem problem) {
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
  problem.interleaves |= problem.points() == 1;
  return problem;
}

}  // namespace

void sample_forward(const ForwardProblem& given, const Threads& threads) {
  const ForwardProblem problem = simplified(given);
  switch (problem.rule.filter) {
    case Filter::kNearest:
      if (problem.channels == 1 && try_nearest_pixels(problem, threads)) return;
      return sample_with<1>(problem, threads);
    case Filter::kLinear:
      if (problem.channels == 1 && try_small_images(problem, threads)) return;
      return sample_with<2>(problem, threads);
    case Filter::kCubic:
      return sample_with<4>(problem, threads);
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
