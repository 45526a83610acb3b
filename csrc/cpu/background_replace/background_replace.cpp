// background_replace: one pass that widens, blends and rounds in registers.
//
// The work is cut into chunks. An operand that is contiguous there is read where it lies. Any other
// (a colour, a strided view, a mask that needs converting) is first copied to a buffer that stays
// in the L1 cache. A mask beside interleaved channels keeps one value per pixel, and is spread over
// them in registers.
#include <ATen/Parallel.h>

#include <algorithm>
#include <type_traits>

#include "csrc/cpu/background_replace/blend.h"
#include "csrc/cpu/background_replace/chunks.h"
#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/core/odometer.h"
#include "csrc/ops/background_replace/background_replace.h"

namespace torch_ascend_ops::cpu {
namespace {

constexpr int64_t kMinElementsPerThread = 32 << 10;
// A last dim up to this size is a pixel's channels: as a row, it would leave the vectors empty.
constexpr int64_t kMaxChannels = 128;
// Up to this many planes that share a mask are blended side by side, so that it is read once.
constexpr int64_t kMaxPlanes = 4;
// Long enough for the hardware prefetcher, while the mask still stays in the L2 cache.
constexpr int64_t kUnbufferedChunkElements = 16 << 10;
// The buffer for a result that goes over an input, which stays in the L1 cache.
constexpr int64_t kInPlaceBytes = 12 << 10;

enum Operand { kBackground, kSource, kMask, kOutput, kOperands };
using Dim = StridedDim<kOperands>;

// The problem's dims, outermost first. One that it lacks has size 1.
struct Layout {
  StridedDims<kOperands> rows;
  Dim planes;
  Dim pixels;
  Dim channels;

  Steps steps(Operand operand) const {
    return {channels.size, channels.strides[operand], pixels.strides[operand]};
  }
};

Layout layout_of(const at::Tensor& background, const at::Tensor& source, const at::Tensor& mask,
                 const at::Tensor& output) {
  Layout layout;
  auto& dims = layout.rows;
  for (int64_t dim = 0; dim < source.dim(); ++dim) {
    dims.push_back(
        {source.size(dim),
         {background.stride(dim), source.stride(dim), mask.stride(dim), output.stride(dim)}});
  }
  if (dims.size() > 1 && dims.back().size <= kMaxChannels) layout.channels = dims.pop_back_val();
  layout.pixels = dims.pop_back_val();
  if (!dims.empty() && dims.back().size <= kMaxPlanes && dims.back().strides[kMask] == 0) {
    layout.planes = dims.pop_back_val();
  }
  return layout;
}

template <typename Pixel, typename Mask>
void blend_all(const at::Tensor& background, const at::Tensor& source, const at::Tensor& mask,
               const at::Tensor& output) {
  // The blend reads a mask of float32, or of the pixels' own float type, as it is.
  constexpr bool kIsWeight =
      std::is_same_v<Mask, float> || (std::is_same_v<Mask, Pixel> && !std::is_integral_v<Mask>);
  using Weight = std::conditional_t<kIsWeight, Mask, float>;
  using MaskReader = std::conditional_t<kIsWeight, ChunkReader<Mask>, WeightReader<Mask>>;

  const Layout layout = layout_of(background, source, mask, output);
  const int64_t channels = layout.channels.size;
  const int64_t row_pixels = layout.pixels.size;
  Steps mask_steps = layout.steps(kMask);
  if (mask_steps.channel_stride == 0 && blend_for<Pixel, Weight>(channels)) mask_steps.channels = 1;
  const int64_t spread = channels / mask_steps.channels;
  const auto blend = blend_for<Pixel, Weight>(spread);
  const bool needs_buffer = !kIsWeight || !mask_steps.is_contiguous() ||
                            !layout.steps(kBackground).is_contiguous() ||
                            !layout.steps(kSource).is_contiguous();
  Pixel* const results = output.mutable_data_ptr<Pixel>();
  // The blend reads some pixels after it has written them, so in place it writes to a buffer.
  const bool in_place = results == background.const_data_ptr() ||
                        results == source.const_data_ptr() || results == mask.const_data_ptr();
  constexpr int64_t kInPlaceElements = kInPlaceBytes / sizeof(Pixel);
  static_assert(kInPlaceElements >= kChunkElements);
  const int64_t chunk_elements = needs_buffer ? kChunkElements
                                 : in_place   ? kInPlaceElements
                                              : kUnbufferedChunkElements;
  const int64_t chunk_pixels = chunk_elements / channels;

  const auto blend_range = [&](int64_t begin, int64_t end) {
    ChunkReader<Pixel> backgrounds(background.const_data_ptr(), layout.steps(kBackground));
    ChunkReader<Pixel> sources(source.const_data_ptr(), layout.steps(kSource));
    MaskReader masks(mask.const_data_ptr(), mask_steps);
    Pixel blended[kInPlaceElements];
    Odometer<kOperands> row(layout.rows, begin / row_pixels);
    for (int64_t pixel = begin % row_pixels; begin < end;) {
      const int64_t pixels = std::min({chunk_pixels, row_pixels - pixel, end - begin});
      const Weight* weights = masks.read(row.offset(kMask), pixel, pixels);
      for (int64_t plane = 0; plane < layout.planes.size; ++plane) {
        const auto offset = [&](Operand operand) {
          return row.offset(operand) + plane * layout.planes.strides[operand];
        };
        Pixel* const destination = results + offset(kOutput) + pixel * channels;
        blend({.background = backgrounds.read(offset(kBackground), pixel, pixels),
               .source = sources.read(offset(kSource), pixel, pixels),
               .weights = weights,
               .output = in_place ? blended : destination,
               .weight_count = pixels * mask_steps.channels,
               .spread = spread});
        if (in_place) std::copy_n(blended, pixels * channels, destination);
      }
      begin += pixels;
      pixel += pixels;
      if (pixel == row_pixels) {
        pixel = 0;
        row.advance();
      }
    }
  };
  const int64_t min_pixels = kMinElementsPerThread / (channels * layout.planes.size);
  at::parallel_for(0, position_count(layout.rows) * row_pixels, min_pixels, blend_range);
}

template <typename Pixel>
auto blend_all_for(at::ScalarType mask_dtype) {
  switch (mask_dtype) {
    case at::kBool:
      return blend_all<Pixel, BoolByte>;
    case at::kByte:
      return blend_all<Pixel, uint8_t>;
    case at::kHalf:
      return blend_all<Pixel, at::Half>;
    case at::kBFloat16:
      return blend_all<Pixel, at::BFloat16>;
    case at::kFloat:
      return blend_all<Pixel, float>;
    default:
      TORCH_CHECK(false, "background_replace: no CPU kernel for a mask of ", mask_dtype);
  }
}

auto blend_all_for(at::ScalarType dtype, at::ScalarType mask_dtype) {
  switch (dtype) {
    case at::kByte:
      return blend_all_for<uint8_t>(mask_dtype);
    case at::kHalf:
      return blend_all_for<at::Half>(mask_dtype);
    case at::kBFloat16:
      return blend_all_for<at::BFloat16>(mask_dtype);
    case at::kFloat:
      return blend_all_for<float>(mask_dtype);
    case at::kDouble:
      return blend_all<double, double>;
    default:
      TORCH_CHECK(false, "background_replace: no CPU kernel for ", dtype);
  }
}

void background_replace(const at::Tensor& background, const at::Tensor& source,
                        const at::Tensor& mask, const at::Tensor& output) {
  prefer_huge_pages(output);
  blend_all_for(source.scalar_type(), mask.scalar_type())(background, source, mask, output);
}

const SlotFiller filler(background_replace_slot, at::kCPU, background_replace);

}  // namespace
}  // namespace torch_ascend_ops::cpu
