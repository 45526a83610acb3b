#include "csrc/cpu/sampling/one_channel/frames.h"
#include "csrc/cpu/sampling/shortcuts.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

[[gnu::noinline, gnu::flatten]] void sample(const Frames& frames, const Positions<float>& positions,
                                            int points, float* output) {
  using V = Wide<float>;
  constexpr int kLanes = kWideLanes<float>;
  FramedPoints located;
  frames.locate(positions, points, located);
  const float* pixels = frames.data();
  const Upcoming upcoming = positions.upcoming;
  const auto samples_at = [&](int point) {
    upcoming.fetch<0, 2>(point);
    prefetch<Cache::kFirstLevel>(output, point + points);
    const auto taps = gather_fours(pixels, located.offsets + point);
    const auto blend = blend_with<V, 2, 2>([&](int axis, int tap) {
      return weights_at<2>(load<V>(located.fractions[axis] + point))[tap];
    });
    return blend.sum<false, 1, true>(Layout{}, [&](int64_t, bool is_below) {
      return [&taps, is_below](int x, int) { return taps[2 * x + is_below]; };
    })[0];
  };
  int point = 0;
  for (; point + kLanes <= points; point += kLanes) store(output + point, samples_at(point));
  if (point < points) store_first(output + point, samples_at(point), points - point);
}

// Whether copying the images costs less than it saves.
bool is_worth_framing(const ForwardProblem& problem, const Threads& threads) {
  constexpr int64_t kFewestPoints = 512;
  const Layout& layout = problem.layout;
  const int64_t batch = problem.locations.batch, points = batch * problem.points();
  const int pixels_per_point = layout.strides[0] == 1 && layout.sizes[0] >= kWidth<float> ? 4 : 1;
  return points >= kFewestPoints &&
         layout.pixels() *
                 std::max(batch, std::min(threads.count, divide_up(points, kSamplesPerThread))) <=
             pixels_per_point * points;
}

}  // namespace

bool try_small_images(const ForwardProblem& problem, const Threads& threads) {
  if (problem.channels != 1 || problem.dtype != c10::ScalarType::Float || problem.fill ||
      !Frames::serve(problem.layout, problem.rule) || !is_worth_framing(problem, threads)) {
    return false;
  }
  const PositionReader<float> reader(problem.locations);
  const int64_t batch = problem.locations.batch, points = problem.points();
  const int at_once = std::min<int64_t>(images_per_tile(points), batch);
  const int64_t tiles = divide_up(points, kTilePoints);
  threads.share(
      divide_up(batch, at_once) * tiles, kSamplesPerThread / kTilePoints,
      [&](int64_t begin, int64_t end) {
        Frames frames(problem.layout, problem.image_stride, points, problem.rule.padding, at_once);
        Positions<float> positions{};
        int64_t image = begin / tiles * at_once, first = begin % tiles * kTilePoints;
        for (int64_t task = begin; task < end; ++task) {
          const int images = std::min<int64_t>(at_once, batch - image);
          if (first == 0 || task == begin) {
            frames.fill(static_cast<const float*>(problem.input) + image * problem.image_stride,
                        images);
          }
          const int count = std::min<int64_t>(kTilePoints, images * points - first);
          reader.read(image, first, count, positions);
          sample(frames, positions, count,
                 static_cast<float*>(problem.output) + image * points + first);
          if ((first += kTilePoints) >= points) first = 0, image += at_once;
        }
      });
  return true;
}

}  // namespace torch_ascend_ops::cpu::sampling
