// One loop goes from the grid to the result. A point's x and y stay side by side, and become a pair
// of 16-bit integers: one instruction then clamps both, and one gives the offset.
#include "csrc/cpu/sampling/course.h"
#include "csrc/cpu/sampling/one_channel/one_channel.h"
#include "csrc/cpu/simd/wide.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

constexpr int kLanes = kWideLanes<float>;
constexpr int kStep = 16;             // points at a time
constexpr int64_t kRunPoints = 4096;  // of a task; the last of a plane takes the rest as well

template <typename V>
V alternating(auto x, auto y) {
  return from_lanes<V>([&](int lane) { return lane % 2 ? y : x; });
}

// A run of points in one plane.
struct Run {
  const float* grid;
  const void* input;
  void* output;
  Range points;
};

class NearestPixels {
 public:
  NearestPixels(const ForwardProblem& problem, const PositionReader<float>& reader,
                const Course& course) {
    const Layout& layout = problem.layout;
    const int x = reader.component(0), y = reader.component(1);
    const Unit<float> first = reader.unit(x), second = reader.unit(y);
    unit_ = {alternating<Wide<float>>(first.shift, second.shift),
             alternating<Wide<float>>(first.scale, second.scale),
             alternating<Wide<float>>(first.margin, second.margin)};
    last_pixel_ =
        alternating<Wide<int16_t>>(int16_t(layout.sizes[x] - 1), int16_t(layout.sizes[y] - 1));
    strides_ = alternating<Wide<int16_t>>(int16_t(layout.strides[x]), int16_t(layout.strides[y]));
    if (layout.span() * problem.element_bytes <= 2 * kCachedBytes) {
      ahead_ = problem.channels > 1 ? layout.channel_stride : problem.image_stride;
      ahead_per_step_ = std::min(divide_up(layout.span() * kStep, problem.points()),
                                 kCacheLineBytes / problem.element_bytes);
    } else {
      ahead_ = course.is_scattered ? 0 : course.ahead(layout, Filter::kNearest);
      follows_ = -1;
    }
  }

  template <typename Bits, bool kRepeatsEdge>
  [[gnu::flatten]] void sample(const Run& run) const {
    const NearestPixels self = *this;  // a copy, which no store to the output can change
    const Unit<Wide<float>> unit{unit_.shift, unit_.scale, unit_.margin, torch_fuses_units(2)};
    const float* grid = run.grid;
    const auto* input = static_cast<const Bits*>(run.input);
    auto* output = static_cast<Bits*>(run.output);

    const auto locate = [&](int64_t point, Located& located) {
      prefetch<Cache::kFirstLevel>(grid, 2 * (point + kTilePoints));
      prefetch<Cache::kFirstLevel>(grid, 2 * (point + kTilePoints) + kStep);
#pragma GCC unroll 4
      for (int lane = 0; lane < kStep; lane += kLanes) {
        const auto positions = [&](int half) {
          return unit.to_pixels(load<Wide<float>>(grid + 2 * (point + lane) + half * kLanes));
        };
        const Wide<int16_t> pixel = round_to_shorts<!kRepeatsEdge>(positions(0), positions(1));
        const auto clamped = widest::Words(clamp_between(pixel, Wide<int16_t>{}, self.last_pixel_));
        store(located.offsets + lane, widest::dot_pairs(clamped, widest::Words(self.strides_)));
        if (!kRepeatsEdge) store(located.is_inside + lane, clamped == widest::Words(pixel));
      }
    };
    int64_t ahead = ahead_ + run.points.begin / kStep * ahead_per_step_;
    const auto gather = [&](const Located& located, int64_t point) {
      using Pixels = Vector<Bits, kWidth<float> * sizeof(Bits)>;
      prefetch<Cache::kSecondLevel>(
          input, (located.offsets[kStep / 2] & self.follows_) + (ahead += self.ahead_per_step_));
      prefetch<Cache::kFirstLevel>(output, point + kTilePoints);
#pragma GCC unroll 4
      for (int lane = 0; lane < kStep; lane += kWidth<float>) {
        Pixels pixels = gather_bits<Bits, kWidth<float>>(
            input, load_offsets<kWidth<float>>(located.offsets + lane).data());
        if (!kRepeatsEdge)
          pixels &= __builtin_convertvector(load<Ints>(located.is_inside + lane), Pixels);
        store(output + point + lane, pixels);
      }
    };

    // The last step overlaps the one before.
    const int64_t first = run.points.begin, last = run.points.end - kStep;
    Located queue[kLead];
#pragma GCC unroll 1
    for (int index = 0; index < kLead; ++index)
      locate(std::min(first + index * kStep, last), queue[index]);
    unsigned next = 0;
    for (int64_t point = first; point < last; point += kStep, next = (next + 1) % kLead) {
      gather(queue[next], point);
      locate(std::min(point + kLead * kStep, last), queue[next]);
    }
    gather(queue[next], last);
  }

 private:
  // Points are located this many steps before their pixels are loaded, so that neither waits.
  static constexpr int kLead = 4;

  struct alignas(kWideBytes) Located {
    int32_t offsets[kStep], is_inside[kStep];
  };

  Unit<Wide<float>> unit_;
  Wide<int16_t> last_pixel_, strides_;
  // What is prefetched: the next plane if planes are small, and otherwise what lies beyond a pixel
  // that is being read. `follows_` masks that pixel's offset.
  int64_t ahead_, ahead_per_step_ = 0;
  int32_t follows_ = 0;
};

template <typename Bits>
auto kernel_for(Padding padding) {
  return padding == Padding::kBorder ? &NearestPixels::sample<Bits, true>
                                     : &NearestPixels::sample<Bits, false>;
}

bool fits(const ForwardProblem& problem) {
  constexpr int64_t kMostChannels = 4;  // each plane locates the points anew
  const Layout& layout = problem.layout;
  const Padding padding = problem.rule.padding;
  return layout.axes == 2 && !problem.fill && problem.points() >= 4 * kStep &&
         problem.element_bytes <= 4 &&
         (problem.channels == 1 || (problem.channels <= kMostChannels && !problem.interleaves &&
                                    layout.channel_stride >= layout.span())) &&
         (padding == Padding::kConstant || padding == Padding::kBorder) &&
         std::max(std::ranges::max(layout.sizes), std::ranges::max(layout.strides)) < INT16_MAX;
}

}  // namespace

bool try_nearest_pixels(const ForwardProblem& problem, const Threads& threads) {
  if (!fits(problem)) return false;
  const PositionReader<float> reader(problem.locations);
  if (!reader.dense_points(0)) return false;
  const int64_t bytes = problem.element_bytes, points = problem.points(),
                channels = problem.channels;
  const bool is_large = problem.layout.span() * bytes > kCachedBytes;
  const Course course = is_large ? course_of(problem, reader) : Course{};
  if (course.is_steep && !course.is_scattered) return false;  // that needs strips

  const NearestPixels pixels(problem, reader, course);
  const auto choose = bytes == 1   ? kernel_for<int8_t>
                      : bytes == 2 ? kernel_for<int16_t>
                                   : kernel_for<int32_t>;
  const auto kernel = choose(problem.rule.padding);
  // Of a large image, smooth points read only a few rows, so it is their grid that should stay in
  // cache.
  const int64_t inner_channels = is_large && !course.is_scattered ? channels : 1;
  const int64_t runs = std::max<int64_t>(points / kRunPoints, 1),
                tasks = problem.locations.batch * channels / inner_channels * runs;
  threads.share(
      tasks, divide_up(2 * kSamplesPerThread, inner_channels * points / runs),
      [&](int64_t begin, int64_t end) {
        for (int64_t task = begin; task < end; ++task) {
          const int64_t run = task % runs, first_plane = task / runs * inner_channels,
                        image = first_plane / channels;
          for (int64_t plane = first_plane; plane < first_plane + inner_channels; ++plane) {
            const int64_t input = image * problem.image_stride +
                                  (plane - image * channels) * problem.layout.channel_stride;
            (pixels.*
             kernel)({reader.dense_points(image),
                      static_cast<const char*>(problem.input) + input * bytes,
                      static_cast<char*>(problem.output) + plane * points * bytes,
                      {run * kRunPoints, run + 1 < runs ? (run + 1) * kRunPoints : points}});
          }
        }
      });
  return true;
}

}  // namespace torch_ascend_ops::cpu::sampling
