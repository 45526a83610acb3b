#include "csrc/cpu/sampling/forward.h"

#include "csrc/cpu/sampling/cache_plan.h"
#include "csrc/cpu/sampling/pixels.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

// Fewer samples than this are not worth waking a thread for.
constexpr int64_t kSamplesPerThread = 8192;

// Positions are found in Position, and pixels are blended in Real.
template <typename Real, typename Position, int kTaps>
class ForwardPass {
 public:
  explicit ForwardPass(const ForwardProblem& problem)
      : problem_(problem),
        reader_(problem.locations),
        plan_(plan_for_cache(problem, reader_)),
        points_(problem.points()),
        lines_(points_ / plan_.line_points),
        tiles_(lines_ * divide_up(plan_.line_points, kTilePoints)),
        groups_(divide_up(problem.channels, plan_.group_channels)),
        kernels_(kernels_for(std::min(plan_.group_channels, problem.channels))),
        last_kernels_(kernels_for(problem.channels - (groups_ - 1) * plan_.group_channels)),
        locator_(problem.layout, problem.rule, kernels_.unused_weight) {}

  // A task is one tile of one channel group of one image.
  void run(ParallelFor* parallel_for) const {
    const int64_t tasks = problem_.locations.batch * groups_ * tiles_;
    const int64_t task_samples = problem_.locations.batch * problem_.channels * points_ / tasks;
    parallel_for(tasks, divide_up(kSamplesPerThread, task_samples * (kTaps == 4 ? 4 : 1)),
                 [this](int64_t begin, int64_t end) { run_tasks(begin, end); });
  }

 private:
  PixelKernels<Real, kTaps> kernels_for(int64_t channels) const {
    if constexpr (kTaps == 1) {
      return nearest_kernels<Real>(problem_.element_bytes, problem_.layout, channels,
                                   problem_.interleaves);
    } else {
      return blend_kernels<Real, kTaps>(problem_.dtype, problem_.layout, channels);
    }
  }

  void run_tasks(int64_t begin, int64_t end) const {
    Positions<Position> positions;
    Cell<Real, kTaps> cells[kTilePoints / kWidth<Real>];
    SplitPoints split;
    int64_t image = begin / tiles_ / groups_, group = begin / tiles_ % groups_;
    int64_t line = begin % tiles_ % lines_, column = begin % tiles_ / lines_ * kTilePoints;
    for (int64_t task = begin; task < end; ++task) {
      TileSamples samples = samples_of(image, group, line, column);
      reader_.read(image, line * plan_.line_points + column, samples.points, positions,
                   step() - samples.points);
      samples.upcoming = positions.upcoming;
      if constexpr (std::is_same_v<Position, Real>) {
        locator_.locate(positions, samples.points, cells, split);
      } else {
        Cell<Position, kTaps> wide[kTilePoints / kWidth<Position>];
        locator_.locate(positions, samples.points, wide, split);
        narrow_cells(wide, problem_.layout.axes, samples.points, cells);
      }
      const auto& kernels = group == groups_ - 1 ? last_kernels_ : kernels_;
      kernels.tile(problem_.layout, cells, samples);
      if (kTaps > 1 && split.count > 0) redo_singly(split, positions, kernels, samples);
      if (++line == lines_) line = 0, column += kTilePoints;
      if (column >= plan_.line_points) column = 0, ++group;
      if (group == groups_) group = 0, ++image;
    }
  }

  // From a tile's first point to the next tile's, mostly.
  int64_t step() const { return lines_ > 1 ? plan_.line_points : kTilePoints; }

  TileSamples samples_of(int64_t image, int64_t group, int64_t line, int64_t column) const {
    const int64_t point = line * plan_.line_points + column;
    const int64_t channel = group * plan_.group_channels, channels = problem_.channels;
    const int64_t channel_stride = problem_.interleaves ? 1 : points_;
    const int64_t point_stride = problem_.interleaves ? channels : 1;
    const int64_t input = image * problem_.image_stride + channel * problem_.layout.channel_stride;
    const int64_t output =
        image * channels * points_ + channel * channel_stride + point * point_stride;
    const int64_t fill_bytes = kTaps == 1 ? problem_.element_bytes : sizeof(Real);
    return {
        .input = static_cast<const char*>(problem_.input) + input * problem_.element_bytes,
        .output = static_cast<char*>(problem_.output) + output * problem_.element_bytes,
        .fill = problem_.fill ? static_cast<const char*>(problem_.fill) + channel * fill_bytes
                              : nullptr,
        .channels = std::min(plan_.group_channels, channels - channel),
        .points = static_cast<int>(std::min<int64_t>(kTilePoints, plan_.line_points - column)),
        .channel_stride = channel_stride,
        .point_stride = point_stride,
        .input_ahead = plan_.input_ahead,
        .output_ahead = step() * point_stride,
        .prefetch_lane = static_cast<int>((line + kWidth<Real> / 2) % kWidth<Real>),
    };
  }

  // The taps of these points wrap around the image, so none is outside.
  [[gnu::noinline]] void redo_singly(const SplitPoints& split, const Positions<Position>& positions,
                                     const PixelKernels<Real, kTaps>& kernels,
                                     const TileSamples& samples) const {
    const Layout& layout = problem_.layout;
    for (const int point : std::span(split.points, split.count)) {
      WeightedPixel pixels[kTaps * kTaps * kTaps];
      pixels[0] = {0, 1};
      int count = 1;
      for (int axis = 0; axis < layout.axes; ++axis, count *= kTaps) {
        const auto taps = locator_.taps_of(axis, positions.along[axis][point]);
        for (int tap = kTaps - 1; tap >= 0; --tap) {
          const int64_t offset = static_cast<int64_t>(taps.pixels[tap][0]) * layout.strides[axis];
          for (int index = 0; index < count; ++index) {
            pixels[tap * count + index] = {pixels[index].offset + offset,
                                           pixels[index].weight * taps.weights[tap][0]};
          }
        }
      }
      kernels.point(layout, std::span(pixels, count), samples, point);
    }
  }

  const ForwardProblem& problem_;
  PositionReader<Position> reader_;
  CachePlan plan_;
  int64_t points_, lines_, tiles_, groups_;
  PixelKernels<Real, kTaps> kernels_, last_kernels_;  // the last channel group may be smaller
  Locator<Position, kTaps, 1> locator_;
};

template <int kTaps>
void sample_with(const ForwardProblem& problem, ParallelFor* parallel_for) {
  if (problem.dtype == c10::ScalarType::Double) {
    ForwardPass<double, double, kTaps>(problem).run(parallel_for);
  } else if (problem.layout.has_long_axis()) {
    ForwardPass<float, double, kTaps>(problem).run(parallel_for);
  } else {
    ForwardPass<float, float, kTaps>(problem).run(parallel_for);
  }
}

}  // namespace

void sample_forward(const ForwardProblem& problem, ParallelFor* parallel_for) {
  switch (problem.rule.filter) {
    case Filter::kNearest:
      return sample_with<1>(problem, parallel_for);
    case Filter::kLinear:
      return sample_with<2>(problem, parallel_for);
    case Filter::kCubic:
      return sample_with<4>(problem, parallel_for);
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
