// The gradients of background_replace, in tiles that stay in the L1 cache.
//
// A task owns some of the sums. It adds up the terms of all their tiles element by element, and
// only then over the pixels or channels of a tile. No two threads add to one sum.
#include <ATen/Parallel.h>

#include <algorithm>

#include "csrc/cpu/background_replace/real_tiles.h"
#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/core/odometer.h"
#include "csrc/ops/background_replace/background_replace_backward.h"

namespace torch_ascend_ops::cpu {
namespace {

constexpr int64_t kMinElementsPerThread = 32 << 10;
// A last dim up to this size is a pixel's channels: on its own it would make a short tile.
constexpr int64_t kMaxChannels = 256;

// kFrames is any array that has the whole shape. kPixel counts the pixels of a plane.
enum Array { kGrad, kBackground, kSource, kMask, kSums, kFrames, kPixel, kArrays };
using Dim = StridedDim<kArrays>;

// The pass as planes of (pixels, channels). A tile is a run of one plane's pixels.
struct Layout {
  explicit Layout(const BlendPass& pass) {
    const BlendArray frames;
    const BlendArray* arrays[] = {&pass.grad, &pass.background, &pass.source,
                                  &pass.mask, &pass.sums,       &frames};
    StridedDims<kArrays> dims;
    for (const int64_t size : pass.shape) dims.push_back({size});
    for (int array = 0; array <= kFrames; ++array) {
      int64_t stride = 1;
      for (size_t dim = dims.size(); dim-- > 0;) {
        if (!arrays[array]->has(dim)) continue;
        dims[dim].strides[array] = stride;
        stride *= pass.shape[dim];
      }
      if (array == kSums) sums_per_part = stride;
    }
    if (dims.size() > 1 && dims.back().size <= kMaxChannels) channels = dims.pop_back_val();
    pixels = dims.pop_back_val();
    tile_pixels = std::min(kChunkElements / channels.size, pixels.size);
    Dim tiles{(pixels.size + tile_pixels - 1) / tile_pixels, pixels.strides};
    tiles.strides[kPixel] = 1;
    for (int64_t& stride : tiles.strides) stride *= tile_pixels;
    dims.push_back(tiles);
    for (const Dim& dim : dims) (dim.strides[kSums] == 0 ? summed : kept).push_back(dim);
  }

  Steps steps(Array array) const {
    return {channels.size, channels.strides[array], pixels.strides[array]};
  }

  StridedDims<kArrays> kept;    // a task for each position and part
  StridedDims<kArrays> summed;  // a tile of the task for each position
  Dim pixels;
  Dim channels;
  int64_t tile_pixels;
  int64_t sums_per_part;
};

// What one thread works with.
template <typename Real>
class Worker {
 public:
  Worker(const BlendPass& pass, const Layout& layout)
      : pass_(pass),
        layout_(layout),
        grad_(pass.grad.memory, layout.steps(kGrad)),
        background_(pass.background.memory, layout.steps(kBackground)),
        source_(pass.source.memory, layout.steps(kSource)),
        mask_(pass.mask.memory, layout.steps(kMask)),
        background_grad_(pass.background_grad),
        source_grad_(pass.source_grad),
        sums_(pass.sums.memory) {}

  void run_task(const Odometer<kArrays>& task, int64_t part) {
    const int64_t tiles = position_count(layout_.summed);
    const int64_t begin = tiles * part / pass_.parts, end = tiles * (part + 1) / pass_.parts;
    const int64_t pixels = pixels_from(task.offset(kPixel));
    if (sums_.is_wanted()) std::fill_n(terms_, pixels * layout_.channels.size, Real{0});
    Odometer<kArrays> tile(layout_.summed, begin);
    for (int64_t index = begin; index < end; ++index, tile.advance()) take_tile(task, tile);
    if (sums_.is_wanted()) write_sums(part * layout_.sums_per_part + task.offset(kSums), pixels);
  }

 private:
  int64_t pixels_from(int64_t first) const {
    return std::min(layout_.tile_pixels, layout_.pixels.size - first);
  }

  void take_tile(const Odometer<kArrays>& task, const Odometer<kArrays>& tile) {
    const auto offset = [&](Array array) { return task.offset(array) + tile.offset(array); };
    const int64_t pixels = pixels_from(offset(kPixel));
    const int64_t count = pixels * layout_.channels.size;
    const Real* grad = grad_.read(offset(kGrad), pixels);
    const Real* mask = pass_.mask.memory.defined() ? mask_.read(offset(kMask), pixels) : nullptr;
    const auto background_term = [=](int64_t i) { return grad[i] * (1 - mask[i]); };
    const auto source_term = [=](int64_t i) { return grad[i] * mask[i]; };
    if (source_grad_.is_wanted()) source_grad_.write(offset(kFrames), count, source_term);
    if (background_grad_.is_wanted()) {
      background_grad_.write(offset(kFrames), count, background_term);
    }
    if (pass_.term == BlendTerm::kMask) {
      const Real* background = background_.read(offset(kBackground), pixels);
      const Real* source = source_.read(offset(kSource), pixels);
      add(count, [=](int64_t i) { return grad[i] * (source[i] - background[i]); });
    } else if (pass_.term == BlendTerm::kBackground) {
      add(count, background_term);
    } else if (pass_.term == BlendTerm::kGrad) {
      add(count, [=](int64_t i) { return grad[i]; });
    }
  }

  template <typename TermOf>
  void add(int64_t count, TermOf term_of) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) terms_[i] += term_of(i);
  }

  void write_sums(int64_t offset, int64_t pixels) {
    const int64_t channels = layout_.channels.size;
    while (layout_.pixels.strides[kSums] == 0 && pixels > 1) {
      const int64_t folded = pixels / 2;
      pixels -= folded;
      add(folded * channels, [rest = terms_ + pixels * channels](int64_t i) { return rest[i]; });
    }
    const bool sums_channels = channels > 1 && layout_.channels.strides[kSums] == 0;
    for (int64_t pixel = 0; sums_channels && pixel < pixels; ++pixel) {
      Real sum = terms_[pixel * channels];
      for (int64_t channel = 1; channel < channels; ++channel) {
        sum += terms_[pixel * channels + channel];
      }
      terms_[pixel] = sum;
    }
    sums_.write(offset, sums_channels ? pixels : pixels * channels,
                [this](int64_t i) { return terms_[i]; });
  }

  const BlendPass& pass_;
  const Layout& layout_;
  TileReader<Real> grad_, background_, source_, mask_;
  TileWriter<Real> background_grad_, source_grad_, sums_;
  alignas(kVectorBytes) Real terms_[kChunkElements];
};

template <typename Real>
void run_pass(const BlendPass& pass) {
  const Layout layout(pass);
  const int64_t tasks_per_part = position_count(layout.kept);
  const int64_t task_elements =
      position_count(layout.summed) * layout.tile_pixels * layout.channels.size / pass.parts;
  const auto run_tasks = [&](int64_t begin, int64_t end) {
    Worker<Real> worker(pass, layout);
    Odometer<kArrays> task(layout.kept, begin % tasks_per_part);
    for (int64_t index = begin; index < end; ++index, task.advance()) {
      worker.run_task(task, index / tasks_per_part);
    }
  };
  at::parallel_for(0, pass.parts * tasks_per_part, kMinElementsPerThread / (task_elements + 1) + 1,
                   run_tasks);
}

void background_replace_backward(const BlendPass& pass) {
  for (const at::Tensor* result : {&pass.background_grad, &pass.source_grad, &pass.sums.memory}) {
    if (result->defined()) prefer_huge_pages(*result);
  }
  pass.grad.memory.scalar_type() == at::kDouble ? run_pass<double>(pass) : run_pass<float>(pass);
}

const SlotFiller filler(background_replace_backward_slot, at::kCPU, background_replace_backward);

}  // namespace
}  // namespace torch_ascend_ops::cpu
