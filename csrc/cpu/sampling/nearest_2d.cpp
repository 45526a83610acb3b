// A shorter way for the nearest filter in 2-D, where locating a point would cost more than copying
// its pixel. One loop goes from the points to the result. A point's x and y become a pair of 16-bit
// integers: one instruction then clamps both, and one gives the offset.
#include "csrc/cpu/sampling/cache_plan.h"
#include "csrc/cpu/sampling/shortcuts.h"
#include "csrc/cpu/simd/wide.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

constexpr int kLanes = kWideLanes<float>;
constexpr int kStep = 16;  // points at a time

// The lanes x, y, x, y ...
template <typename V>
V alternating(auto x, auto y) {
  return from_lanes<V>([&](int lane) { return lane % 2 ? y : x; });
}

// What is the same for every run. A pair's two parts are in the order of the points' components.
struct Walk {
  Unit<Wide<float>> units[2];  // of each part; for interleaved points the first has both
  Wide<int16_t> last_pixel, strides;
  int64_t input_stride, output_stride;  // from plane to plane
  int32_t follows;  // all bits if `Run::ahead` counts from a pixel, and otherwise none
  int64_t ahead_per_step;
};

// At least kStep points, in one channel group.
struct Run {
  const float* parts[2];
  int64_t points;
  const void* input;
  void* output;
  int64_t channels;
  int64_t ahead;  // from a plane, or from a pixel that is being read, to what is prefetched
};

template <typename Bits, bool kInterleaved, bool kRepeatsEdge>
[[gnu::flatten]] void copy_pixels(const Walk& given_walk, const Run& given_run) {
  struct alignas(kWideBytes) Located {
    int32_t offsets[kStep], is_inside[kStep];
  };
  // Copies, which no store to the output can change.
  Walk walk = given_walk;
  const Run run = given_run;
  walk.units[0].fuses = walk.units[1].fuses = torch_fuses_units(2);

  const auto locate = [&](int64_t point, Located& located) {
    const auto address = [&](int part, int64_t at, int spacing) {
      return kInterleaved ? run.parts[0] + 2 * at + part * spacing : run.parts[part] + at;
    };
    for (int part = 0; part < 2; ++part)
      prefetch<Cache::kFirstLevel>(address(part, point, kStep), 2 * kTilePoints);
#pragma GCC unroll 4
    for (int lane = 0; lane < kStep; lane += kLanes) {
      const auto positions = [&](int part) {
        return walk.units[kInterleaved ? 0 : part].to_pixels(
            load<Wide<float>>(address(part, point + lane, kLanes)));
      };
      // Under constant padding it does not matter on which side a point lies outside.
      const auto round = kInterleaved ? round_pairs<kRepeatsEdge> : round_into_pairs<kRepeatsEdge>;
      const Wide<int16_t> pixel = round(positions(0), positions(1));
      const auto clamped = widest::Words(clamp_between(pixel, Wide<int16_t>{}, walk.last_pixel));
      store(located.offsets + lane, widest::dot_pairs(clamped, widest::Words(walk.strides)));
      if (!kRepeatsEdge) store(located.is_inside + lane, clamped == widest::Words(pixel));
    }
  };
  const auto* plane = static_cast<const Bits*>(run.input);
  auto* samples = static_cast<Bits*>(run.output);
  int64_t ahead;
  const auto gather = [&](const Located& located, int64_t point) {
    using Pixels = Vector<Bits, kWidth<float> * sizeof(Bits)>;
    Bits* output = samples + point;
    ahead += walk.ahead_per_step;
    prefetch<Cache::kSecondLevel>(plane, (located.offsets[kStep / 2] & walk.follows) + ahead);
    prefetch<Cache::kFirstLevel>(output, kTilePoints);
#pragma GCC unroll 4
    for (int lane = 0; lane < kStep; lane += kWidth<float>) {
      Pixels pixels = gather_bits<Bits, kWidth<float>>(
          plane, load_offsets<kWidth<float>>(located.offsets + lane).data());
      if (!kRepeatsEdge)
        pixels &= __builtin_convertvector(load<Ints>(located.is_inside + lane), Pixels);
      store(output + lane, pixels);
    }
  };

  // The last step overlaps the one before.
  const int64_t last = run.points - kStep, steps = divide_up(run.points, kStep);
  const auto start_of = [&](int64_t step) { return std::min(step * kStep, last); };
  // A short run is located once for all channels. In a long one, points are located kLead steps
  // before their pixels are loaded: the two kinds of work then overlap, and neither waits.
  constexpr int kMostSteps = kTilePoints / kStep, kLead = 4;
  const bool is_short = steps <= kMostSteps;
  Located queue[kMostSteps];
  for (int64_t channel = 0; channel < run.channels; ++channel) {
    const int64_t early_steps = !is_short ? kLead : (channel == 0 ? steps : 0);
#pragma GCC unroll 1
    for (int64_t step = 0; step < early_steps; ++step) locate(start_of(step), queue[step]);
    ahead = run.ahead;
    int64_t step = 0;
    for (; !is_short && step + kLead < steps; ++step) {
      gather(queue[step & (kMostSteps - 1)], step * kStep);
      locate(start_of(step + kLead), queue[(step + kLead) & (kMostSteps - 1)]);
    }
#pragma GCC unroll 1
    for (; step < steps; ++step) gather(queue[step & (kMostSteps - 1)], start_of(step));
    plane += walk.input_stride, samples += walk.output_stride;
  }
}

using Kernel = void(const Walk&, const Run&);

template <typename Bits>
Kernel* kernel_for(bool is_interleaved, bool repeats_edge) {
  if (repeats_edge)
    return is_interleaved ? copy_pixels<Bits, true, true> : copy_pixels<Bits, false, true>;
  return is_interleaved ? copy_pixels<Bits, true, false> : copy_pixels<Bits, false, false>;
}

class NearestPass {
 public:
  NearestPass(const ForwardProblem& problem, const PositionReader<float>& reader,
              const Course& course)
      : problem_(problem),
        reader_(reader),
        points_(problem.points()),
        reflects_(problem.rule.padding != Padding::kConstant &&
                  problem.rule.padding != Padding::kBorder) {
    const Layout& layout = problem.layout;
    const int x = reader.component(0), y = reader.component(1);
    const auto [xs, step] = reader.evenly_spaced(0, 0, 1, x);
    const auto [ys, y_step] = reader.evenly_spaced(0, 0, 1, y);
    const bool may_read_in_place = xs && step == y_step && !reflects_;
    const bool is_interleaved = may_read_in_place && step == 2 && ys == xs + 1;
    reads_in_place_ = is_interleaved || (may_read_in_place && step == 1);
    run_points_ = reads_in_place_ ? 16 * kTilePoints : kTilePoints;
    const Unit<float> units[] = {reads_in_place_ ? reader.unit(x) : Unit<float>{},
                                 reads_in_place_ ? reader.unit(y) : Unit<float>{}};
    for (int part = 0; part < 2; ++part) {
      const Unit<float>&even = units[part], &odd = units[is_interleaved ? 1 : part];
      walk_.units[part] = {alternating<Wide<float>>(even.shift, odd.shift),
                           alternating<Wide<float>>(even.scale, odd.scale),
                           alternating<Wide<float>>(even.margin, odd.margin)};
      if (reflects_) axes_[part] = {layout.sizes[part], problem.rule};
    }
    walk_.last_pixel =
        alternating<Wide<int16_t>>(int16_t(layout.sizes[x] - 1), int16_t(layout.sizes[y] - 1));
    walk_.strides =
        alternating<Wide<int16_t>>(int16_t(layout.strides[x]), int16_t(layout.strides[y]));

    const int64_t bytes = problem.element_bytes;
    const bool is_small = layout.span() * bytes <= 2 * kCachedBytes;
    // Plane by plane, unless the points cost more to read again than the pixels that they touch.
    group_channels_ = (is_small ? reads_in_place_ && points_ > kTilePoints : course.is_scattered) &&
                              layout.channel_stride >= layout.span()
                          ? 1
                          : problem.channels;
    // A small plane is prefetched during the one before, if there is about a step for each line.
    sweeps_ = is_small && group_channels_ == 1 && layout.span() <= 2 * points_;
    walk_.input_stride = layout.channel_stride, walk_.output_stride = points_;
    walk_.follows = sweeps_ ? 0 : -1;
    walk_.ahead_per_step =
        sweeps_ ? std::min(divide_up(layout.span() * kStep, points_), kCacheLineBytes / bytes) : 0;
    ahead_ = course.is_scattered ? 0 : course.ahead(problem);
    const auto choose = bytes == 1   ? kernel_for<int8_t>
                        : bytes == 2 ? kernel_for<int16_t>
                                     : kernel_for<int32_t>;
    kernel_ = choose(is_interleaved, problem.rule.padding != Padding::kConstant);
  }

  bool beats(const CachePlan& general) const {
    constexpr int64_t kFewChannels = 4, kCachedPoints = 512 << 10;
    // In a long run each channel locates the points anew. For more than a few channels that pays
    // only plane by plane, from points that are read in place and stay in the last cache.
    if (group_channels_ == 1 && reads_in_place_ && points_ <= kCachedPoints) return true;
    if (general.copies_groups || general.line_points < points_) return false;
    // Copying out a tiny image's points costs more than sampling one channel at them.
    if (general.tile_images > 1 && problem_.channels == 1) return reads_in_place_;
    return problem_.channels <= kFewChannels || points_ <= kTilePoints;
  }

  void run(const Threads& threads) const {
    const int64_t batch = problem_.locations.batch, channels = problem_.channels;
    const int64_t groups = divide_up(channels, group_channels_),
                  runs = divide_up(points_, run_points_);
    const int64_t tasks = batch * groups * runs;
    threads.share(tasks, divide_up(2 * kSamplesPerThread, batch * channels * points_ / tasks),
                  [&](int64_t begin, int64_t end) {
                    // A last run of a few points takes some from the one before.
                    const auto start_of = [&](int64_t run) {
                      return run < runs ? std::min(run * run_points_, points_ - kStep) : points_;
                    };
                    int64_t image = begin / runs / groups,
                            channel = begin / runs % groups * group_channels_, run = begin % runs;
                    for (int64_t task = begin; task < end; ++task) {
                      sample(image, channel, {start_of(run), start_of(run + 1)});
                      if (++run == runs) run = 0, channel += group_channels_;
                      if (channel >= channels) channel = 0, ++image;
                    }
                  });
  }

 private:
  void sample(int64_t image, int64_t channel, Range points) const {
    const int64_t bytes = problem_.element_bytes, channels = problem_.channels,
                  plane_stride = walk_.input_stride;
    const int64_t next_plane =
        channel + 1 < channels ? plane_stride : problem_.image_stride - channel * plane_stride;
    Run run{.points = points.size(),
            .input = static_cast<const char*>(problem_.input) +
                     (image * problem_.image_stride + channel * plane_stride) * bytes,
            .output = static_cast<char*>(problem_.output) +
                      ((image * channels + channel) * points_ + points.begin) * bytes,
            .channels = group_channels_,
            .ahead = sweeps_ ? next_plane + points.begin / kStep * walk_.ahead_per_step : ahead_};
    Positions<float> positions;
    if (!reads_in_place_) reader_.read(image, points.begin, run.points, positions);
    for (int point = 0; reflects_ && point < run.points; point += kWidth<float>) {
      positions.upcoming.fetch<0, 2>(point);
      for (int axis = 0; axis < 2; ++axis) {
        float* along = positions.along[axis] + point;
        store(along, axes_[axis].padded_position<1>(load_reals(along)));
      }
    }
    for (int part = 0; part < 2; ++part) {
      const int axis = reader_.component(part);
      run.parts[part] = reads_in_place_
                            ? reader_.evenly_spaced(image, points.begin, run.points, axis).first
                            : positions.along[axis];
    }
    kernel_(walk_, run);
  }

  const ForwardProblem& problem_;
  const PositionReader<float>& reader_;
  int64_t points_, run_points_, group_channels_, ahead_;
  bool reflects_, reads_in_place_, sweeps_;
  Axis<float> axes_[2];
  Walk walk_;
  Kernel* kernel_;
};

bool fits(const ForwardProblem& problem) {
  const Layout& layout = problem.layout;
  const Padding padding = problem.rule.padding;
  return layout.axes == 2 && !problem.fill && problem.points() >= 2 * kStep &&
         problem.element_bytes <= 4 && (problem.channels == 1 || !problem.interleaves) &&
         problem.channels < 2 * kWidth<float> &&
         (padding == Padding::kConstant || padding == Padding::kBorder ||
          problem.rule.pads_positions) &&
         std::max(std::ranges::max(layout.sizes), std::ranges::max(layout.strides)) < INT16_MAX;
}

}  // namespace

bool try_nearest_2d(const ForwardProblem& problem, const Threads& threads) {
  if (!fits(problem)) return false;
  const PositionReader<float> reader(problem.locations);
  const Course course = course_of(problem, reader);
  const NearestPass pass(problem, reader, course);
  if (!pass.beats(plan_for_cache(problem, course, threads.count))) return false;
  pass.run(threads);
  return true;
}

}  // namespace torch_ascend_ops::cpu::sampling
