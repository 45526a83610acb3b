// One loop goes from the grid to the result. A point's x and y stay side by side, and become a pair
// of 16-bit integers: one instruction then clamps both, and one gives the offset.
#include "csrc/cpu/sampling/one_channel/one_channel.h"
#include "csrc/cpu/simd/wide.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

constexpr int kLanes = kWideLanes<float>;
constexpr int64_t kRunPoints = 4096;  // of a task; the last of an image takes the rest as well

template <typename V>
V alternating(auto x, auto y) {
  return from_lanes<V>([&](int lane) { return lane % 2 ? y : x; });
}

class NearestPixels {
 public:
  NearestPixels(const ForwardProblem& problem, const PositionReader<float>& reader)
      : problem_(problem),
        reader_(reader),
        runs_(std::max<int64_t>(problem.points() / kRunPoints, 1)) {
    const Layout& layout = problem.layout;
    const int x = reader.component(0), y = reader.component(1);
    const Unit<float> first = reader.unit(x), second = reader.unit(y);
    unit_ = {alternating<Wide<float>>(first.shift, second.shift),
             alternating<Wide<float>>(first.scale, second.scale),
             alternating<Wide<float>>(first.margin, second.margin)};
    last_pixel_ =
        alternating<Wide<int16_t>>(int16_t(layout.sizes[x] - 1), int16_t(layout.sizes[y] - 1));
    strides_ = alternating<Wide<int16_t>>(int16_t(layout.strides[x]), int16_t(layout.strides[y]));
  }

  template <typename Bits>
  void run(const Threads& threads) const {
    const int64_t points = problem_.points();
    threads.share(
        problem_.locations.batch * runs_, divide_up(2 * kSamplesPerThread, points / runs_),
        [&](int64_t begin, int64_t end) {
          int64_t image = begin / runs_, run = begin % runs_;
          for (int64_t task = begin; task < end; ++task) {
            sample<Bits>(image,
                         {run * kRunPoints, run + 1 < runs_ ? (run + 1) * kRunPoints : points});
            if (++run == runs_) run = 0, ++image;
          }
        });
  }

 private:
  // Points are located this many vectors before their pixels are loaded, so that neither waits.
  static constexpr int kLead = 4;

  struct Located {
    Wide<int32_t> offsets, is_inside;
  };

  template <typename Bits>
  [[gnu::flatten]] void sample(int64_t image, Range points) const {
    const Unit<Wide<float>> unit{unit_.shift, unit_.scale, unit_.margin, torch_fuses_units(2)};
    const Wide<int16_t> last_pixel = last_pixel_, strides = strides_;
    const auto repeats_edge =
        splat<Wide<int32_t>>(-int32_t{problem_.rule.padding == Padding::kBorder});
    const float* grid = reader_.dense_points(image);
    const Bits* input = static_cast<const Bits*>(problem_.input) + image * problem_.image_stride;
    Bits* output = static_cast<Bits*>(problem_.output) + image * problem_.points();
    const int64_t next_image = problem_.image_stride;
    const int64_t pixels_per_vector =
        std::min<int64_t>(divide_up(problem_.layout.span() * kLanes, problem_.points()),
                          kCacheLineBytes / sizeof(Bits));

    const auto locate = [&](int64_t point) {
      const auto positions = [&](int half) {
        prefetch<Cache::kFirstLevel>(grid, 2 * (point + kTilePoints) + half * kLanes);
        return unit.to_pixels(load<Wide<float>>(grid + 2 * point + half * kLanes));
      };
      const Wide<int16_t> pixel = round_to_shorts(positions(0), positions(1));
      const Wide<int16_t> clamped = clamp_between(pixel, Wide<int16_t>{}, last_pixel);
      return Located{dot_pairs(clamped, strides),
                     (Wide<int32_t>(clamped) == Wide<int32_t>(pixel)) | repeats_edge};
    };
    const auto gather = [&](const Located& located, int64_t point) {
      using Pixels = Vector<Bits, kWidth<float> * sizeof(Bits)>;
      prefetch<Cache::kSecondLevel>(input,
                                    next_image + uint64_t(point) / kLanes * pixels_per_vector);
      prefetch<Cache::kFirstLevel>(output, point + kTilePoints);
#pragma GCC unroll 2
      for (int lane = 0; lane < kLanes; lane += kWidth<float>) {
        const auto offsets =
            load_offsets<kWidth<float>>(reinterpret_cast<const int32_t*>(&located.offsets) + lane);
        const auto is_inside =
            load<Ints>(reinterpret_cast<const int32_t*>(&located.is_inside) + lane);
        store(output + point + lane, gather_bits<Bits, kWidth<float>>(input, offsets.data()) &
                                         __builtin_convertvector(is_inside, Pixels));
      }
    };

    // The last vector overlaps the one before.
    const int64_t last = points.end - kLanes;
    Located queue[kLead];
    for (int index = 0; index < kLead; ++index)
      queue[index] = locate(std::min(points.begin + index * kLanes, last));
    unsigned next = 0;
    for (int64_t point = points.begin; point < last; point += kLanes, next = (next + 1) % kLead) {
      gather(queue[next], point);
      queue[next] = locate(std::min(point + kLead * kLanes, last));
    }
    gather(queue[next], last);
  }

  const ForwardProblem& problem_;
  const PositionReader<float>& reader_;
  int64_t runs_;  // of one image
  Unit<Wide<float>> unit_;
  Wide<int16_t> last_pixel_, strides_;
};

}  // namespace

bool try_nearest_pixels(const ForwardProblem& problem, const Threads& threads) {
  const Layout& layout = problem.layout;
  const Padding padding = problem.rule.padding;
  if (layout.axes != 2 || problem.fill || problem.points() < 4 * kLanes ||
      problem.element_bytes > 4 || (padding != Padding::kConstant && padding != Padding::kBorder) ||
      std::max(std::ranges::max(layout.sizes), std::ranges::max(layout.strides)) > INT16_MAX) {
    return false;
  }
  const PositionReader<float> reader(problem.locations);
  if (!reader.dense_points(0)) return false;
  const NearestPixels pass(problem, reader);
  if (problem.element_bytes == 1) pass.run<int8_t>(threads);
  if (problem.element_bytes == 2) pass.run<int16_t>(threads);
  if (problem.element_bytes == 4) pass.run<int32_t>(threads);
  return true;
}

}  // namespace torch_ascend_ops::cpu::sampling
