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
  bool reverses_result = false;

  Steps steps(Operand operand) const {
    return {channels.size, channels.strides[operand], pixels.strides[operand]};
  }
};

Layout layout_of(const at::Tensor& background, const at::Tensor& source, const at::Tensor& mask,
                 const at::Tensor& output, ReversedChannels reversed) {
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
  auto& strides = layout.channels.strides;
  // Turning the result round takes one shuffle, where turning each image would take two.
  layout.reverses_result = reversed.background && reversed.source && strides[kMask] == 0;
  if (reversed.background && !layout.reverses_result) strides[kBackground] *= -1;
  if (reversed.source && !layout.reverses_result) strides[kSource] *= -1;
  return layout;
}

// Whether all weights are `value`, where that means that one image's pixels make no difference.
// A float's may still bring a NaN.
template <typename Pixel, typename Weight>
bool is_solid(const Weight* weights, int64_t count, float value) {
  if constexpr (std::is_integral_v<Pixel>) {
    if (weights[0] != value || weights[count - 1] != value) return false;
    int others = 0;
    for (int64_t i = 0; i < count; ++i) others |= -(weights[i] != value);
    return others == 0;
  }
  return false;
}

template <typename Pixel, typename Mask>
void blend_all(const at::Tensor& background, const at::Tensor& source, const at::Tensor& mask,
               const at::Tensor& output, const Layout& layout) {
  // The blend reads a mask of float32, or of the pixels' own float type, as it is.
  constexpr bool kIsWeight =
      std::is_same_v<Mask, float> || (std::is_same_v<Mask, Pixel> && !std::is_integral_v<Mask>);
  using Weight = std::conditional_t<kIsWeight, Mask, float>;
  using MaskReader = std::conditional_t<kIsWeight, ChunkReader<Mask>, WeightReader<Mask>>;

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
  const bool in_place = layout.reverses_result || results == background.const_data_ptr() ||
                        results == source.const_data_ptr() || results == mask.const_data_ptr();
  constexpr int64_t kInPlaceElements = kInPlaceBytes / sizeof(Pixel);
  static_assert(kInPlaceElements >= kChunkElements);
  const int64_t chunk_elements = needs_buffer ? kChunkElements
                                 : in_place   ? kInPlaceElements
                                              : kUnbufferedChunkElements;
  const int64_t chunk_pixels = chunk_elements / channels;
  std::optional<ChannelReverser> reverser;
  if (layout.reverses_result) {
    reverser.emplace(sizeof(Pixel), channels * sizeof(Pixel), channels * sizeof(Pixel));
  }

  const auto blend_range = [&](int64_t begin, int64_t end) {
    ChunkReader<Pixel> backgrounds(background.const_data_ptr(), layout.steps(kBackground));
    ChunkReader<Pixel> sources(source.const_data_ptr(), layout.steps(kSource));
    MaskReader masks(mask.const_data_ptr(), mask_steps);
    Pixel blended[kInPlaceElements];
    Odometer<kOperands> row(layout.rows, begin / row_pixels);
    for (int64_t pixel = begin % row_pixels; begin < end;) {
      const int64_t pixels = std::min({chunk_pixels, row_pixels - pixel, end - begin});
      const Weight* weights = masks.read(row.offset(kMask), pixel, pixels);
      const int64_t weight_count = pixels * mask_steps.channels;
      // Reversing channels costs more than copying them, so it is left out where they do not show.
      const auto is_hidden = [&](Operand image, float weight) {
        return layout.channels.strides[image] < 0 && is_solid<Pixel>(weights, weight_count, weight);
      };
      const bool hides_background = is_hidden(kBackground, 1), hides_source = is_hidden(kSource, 0);
      for (int64_t plane = 0; plane < layout.planes.size; ++plane) {
        const auto offset = [&](Operand operand) {
          return row.offset(operand) + plane * layout.planes.strides[operand];
        };
        Pixel* const destination = results + offset(kOutput) + pixel * channels;
        const Pixel* const behind =
            hides_background ? nullptr : backgrounds.read(offset(kBackground), pixel, pixels);
        const Pixel* const in_front =
            hides_source ? behind : sources.read(offset(kSource), pixel, pixels);
        blend({.background = hides_background ? in_front : behind,
               .source = in_front,
               .weights = weights,
               .output = in_place ? blended : destination,
               .weight_count = weight_count,
               .spread = spread});
        if (reverser) {
          reverser->copy(blended, pixels, destination);
        } else if (in_place) {
          std::copy_n(blended, pixels * channels, destination);
        }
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

void blend_reversed(const at::Tensor& background, const at::Tensor& source, const at::Tensor& mask,
                    const at::Tensor& output, ReversedChannels reversed) {
  static_assert(kMaxReversedPixelBytes <= kSegmentBytes);
  prefer_huge_pages(output);
  blend_all_for(source.scalar_type(), mask.scalar_type())(
      background, source, mask, output, layout_of(background, source, mask, output, reversed));
}

void background_replace(const at::Tensor& background, const at::Tensor& source,
                        const at::Tensor& mask, const at::Tensor& output) {
  blend_reversed(background, source, mask, output, {});
}

const SlotFiller filler(background_replace_slot, at::kCPU, background_replace);
const SlotFiller reversed_filler(reversed_blend_slot, at::kCPU, blend_reversed);

}  // namespace
}  // namespace torch_ascend_ops::cpu
