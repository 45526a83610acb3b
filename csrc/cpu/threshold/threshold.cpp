// threshold: a compare and a select per vector, so it runs at the speed of a copy.
//
// Values are selected as bits and never converted. Only the comparison depends on the dtype.
#include <ATen/Parallel.h>

#include <algorithm>
#include <type_traits>
#include <utility>
#include <vector>

#include "csrc/cpu/core/copy_ahead.h"
#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/core/odometer.h"
#include "csrc/cpu/threshold/masked_select.h"
#include "csrc/cpu/threshold/order.h"
#include "csrc/ops/threshold/threshold_with_mask.h"

namespace torch_ascend_ops::cpu {
namespace {

// An input with shorter contiguous runs is first copied to the output.
constexpr int64_t kMinRunBytes = 256;
constexpr int64_t kBufferBytes = 4096;

// Contiguous elements. The two ranges may be the same.
struct ByteRun {
  const uint8_t* input;
  uint8_t* output;
  int64_t bytes;
  bool bypass_cache;
  // More than one run, this many bytes apart, only in place and of whole vectors.
  int64_t repeats = 1;
  int64_t step = 0;
};

// `select` maps a vector to a vector.
template <typename Bits, typename Select>
void map_bytes(const ByteRun run, Select select) {
  if (run.repeats > 1) {
    for (int64_t repeat = 0; repeat < run.repeats; ++repeat) {
      uint8_t* const start = run.output + repeat * run.step;
      for (uint8_t* at = start; at < start + run.bytes; at += kVectorBytes)
        store(at, select(load<Bits>(at)));
    }
    return;
  }
  int64_t done = 0;
  const auto selected = [&] { return select(load<Bits>(run.input + done)); };
  const auto map_less_than_a_vector = [&](int64_t bytes) {
    if (bytes == 0) return;
    uint8_t padded[kVectorBytes] = {};
    std::memcpy(padded, run.input + done, bytes);
    store(padded, select(load<Bits>(padded)));
    std::memcpy(run.output + done, padded, bytes);
    done += bytes;
  };
  if (run.bypass_cache) {
    const int64_t to_alignment = -reinterpret_cast<uintptr_t>(run.output) % kVectorBytes;
    map_less_than_a_vector(std::min(to_alignment, run.bytes));
    for (; done + kVectorBytes <= run.bytes; done += kVectorBytes) {
      stream(run.output + done, selected());
    }
    finish_streaming();
  }
  while (run.bytes >= kMinCopyAheadResultBytes && done + kCacheLineBytes <= run.bytes) {
    prefetch<Cache::kFirstLevel>(run.input, done + kCopyAheadBytes);
    prefetch<Cache::kFirstLevel>(run.output, done + kCopyAheadBytes);
    for (int i = 0; i < kCacheLineBytes / kVectorBytes; ++i, done += kVectorBytes) {
      store(run.output + done, selected());
    }
  }
#pragma GCC unroll 4
  for (; done + kVectorBytes <= run.bytes; done += kVectorBytes) {
    store(run.output + done, selected());
  }
  map_less_than_a_vector(run.bytes - done);
}

template <typename Bits, typename Holds>
void select_bytes(const ByteRun& run, const ThresholdRule& rule, Holds holds) {
  const Bits value = broadcast<Bits>(rule.value_bits);
  switch (rule.selection) {
    case Selection::kValueElseInput:
      return map_bytes<Bits>(run, [=](Bits x) { return holds(x) ? value : x; });
    case Selection::kValueElseZero:
      return map_bytes<Bits>(run, [=](Bits x) { return holds(x) & value; });
    case Selection::kInputElseZero:
      return map_bytes<Bits>(run, [=](Bits x) { return holds(x) & x; });
  }
}

template <typename Order>
void threshold_bytes(const ByteRun& run, const ThresholdRule& rule) {
  using Bits = typename Order::Bits;
  const Bits threshold = broadcast<Bits>(rule.threshold_bits);
  if (rule.comparison == Comparison::kGreater) {
    select_bytes<Bits>(run, rule, [=](Bits x) { return Order::greater(x, threshold); });
  } else {
    select_bytes<Bits>(run, rule, [=](Bits x) { return Order::less_equal(x, threshold); });
  }
}

auto threshold_bytes_for(at::ScalarType dtype) {
  switch (dtype) {
    case at::kByte:
      return threshold_bytes<NativeOrder<uint8_t>>;
    case at::kChar:
      return threshold_bytes<NativeOrder<int8_t>>;
    case at::kUInt16:
      return threshold_bytes<NativeOrder<uint16_t>>;
    case at::kShort:
      return threshold_bytes<NativeOrder<int16_t>>;
    case at::kInt:
      return threshold_bytes<NativeOrder<int32_t>>;
    case at::kLong:
      return threshold_bytes<NativeOrder<int64_t>>;
    case at::kHalf:
      return threshold_bytes<Float16Order<at::Half>>;
    case at::kBFloat16:
      return threshold_bytes<Float16Order<at::BFloat16>>;
    case at::kFloat:
      return threshold_bytes<NativeOrder<float>>;
    case at::kDouble:
      return threshold_bytes<NativeOrder<double>>;
    default:
      TORCH_CHECK(false, "threshold: no CPU kernel for ", dtype);
  }
}

// The input's dims, with strides in bytes. The last is a contiguous run, of one element at least.
StridedDims<1> runs_of(const at::Tensor& input) {
  const int64_t width = input.element_size();
  StridedDims<1> dims;
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    dims.push_back({input.size(dim), {input.stride(dim) * width}});
  }
  dims = merged(dims);
  if (dims.empty() || dims.back().strides[0] != width) dims.push_back({1, {width}});
  return dims;
}

// Copies `count` runs. The usual lengths are constants, so that a copy is one load and one store.
void copy_runs(const uint8_t* from, int64_t from_step, uint8_t* to, int64_t to_step, int64_t count,
               int64_t run_bytes) {
  const auto copy = [=](auto bytes) {
    for (int64_t run = 0; run < count; ++run)
      std::memcpy(to + run * to_step, from + run * from_step, bytes);
  };
  const auto copy_if_one_of = [&]<int... kBytes>(std::integer_sequence<int, kBytes...>) {
    return ((run_bytes == kBytes && (copy(std::integral_constant<int, kBytes>()), true)) || ...);
  };
  if (!copy_if_one_of(std::integer_sequence<int, 1, 2, 3, 4, 6, 8, 12, 16>())) copy(run_bytes);
}

// Such as some channels of every pixel. Runs that do not fill vectors are gathered in a buffer.
void short_runs_in_place(uint8_t* data, StridedDims<1> dims, int64_t run_bytes,
                         void (*kernel)(const ByteRun&, const ThresholdRule&),
                         const ThresholdRule& rule) {
  const int64_t runs = position_count(dims);
  const StridedDim<1> row = dims.pop_back_val();
  at::parallel_for(
      0, runs, kMinThresholdBytesPerThread / run_bytes, [&](int64_t begin, int64_t end) {
        uint8_t buffer[kBufferBytes];
        Odometer<1> position(dims, begin / row.size);
        for (int64_t first = begin % row.size; begin < end;) {
          const int64_t count = std::min({kBufferBytes / run_bytes, row.size - first, end - begin});
          uint8_t* const start = data + position.offset(0) + first * row.strides[0];
          if (run_bytes % kVectorBytes == 0) {
            kernel({start, start, run_bytes, /*bypass_cache=*/false, count, row.strides[0]}, rule);
          } else {
            copy_runs(start, row.strides[0], buffer, run_bytes, count, run_bytes);
            kernel({buffer, buffer, count * run_bytes, /*bypass_cache=*/false}, rule);
            copy_runs(buffer, run_bytes, start, row.strides[0], count, run_bytes);
          }
          begin += count;
          first += count;
          if (first == row.size) first = 0, position.advance();
        }
      });
}

void threshold(const at::Tensor& input, const ThresholdRule& rule, const at::Tensor& output) {
  const auto kernel = threshold_bytes_for(input.scalar_type());
  // The output first: in place on a lazily copied tensor, asking to write moves the data.
  auto* destination = static_cast<uint8_t*>(output.mutable_data_ptr());
  const auto* source = static_cast<const uint8_t*>(input.const_data_ptr());
  if (source != destination) prefer_huge_pages(output);
  const int64_t width = input.element_size();
  StridedDims<1> outer_dims = runs_of(input);
  const int64_t run = outer_dims.pop_back_val().size;
  if (!outer_dims.empty() && run * width < kMinRunBytes) {
    if (source == destination)
      return short_runs_in_place(destination, outer_dims, run * width, kernel, rule);
    return threshold(output.copy_(input), rule, output);
  }

  // In place, the lines are in the cache already. A misaligned tensor never reaches alignment.
  const bool bypass_cache = source != destination && run * width >= kUncachedResultBytes &&
                            reinterpret_cast<uintptr_t>(destination) % width == 0;
  at::parallel_for(
      0, input.numel(), kMinThresholdBytesPerThread / width, [&](int64_t begin, int64_t end) {
        Odometer<1> position(outer_dims, begin / run);
        for (int64_t first = begin % run; begin < end; first = 0, position.advance()) {
          const int64_t count = std::min(run - first, end - begin);
          const int64_t offset = position.offset(0) + first * width;
          kernel({source + offset, destination + (source == destination ? offset : begin * width),
                  count * width, bypass_cache},
                 rule);
          begin += count;
        }
      });
}

// A chunk of pixels is thresholded into a buffer that stays in the cache, and chosen from there.
void threshold_with_mask(const at::Tensor& input, const at::Tensor& kept, const at::Tensor& mask,
                         const ThresholdRule& rule, const at::Tensor& output) {
  const auto kernel = threshold_bytes_for(input.scalar_type());
  auto* const destination = static_cast<uint8_t*>(output.mutable_data_ptr());
  const auto bytes_of = [](const at::Tensor& tensor) {
    return static_cast<const uint8_t*>(tensor.const_data_ptr());
  };
  const int64_t pixel_bytes = input.nbytes() / mask.numel();
  const int64_t chunk = at::divup(kBufferBytes, pixel_bytes * kVectorBytes) * kVectorBytes;
  const MaskedSelect select(pixel_bytes);
  const int64_t min_pixels = at::divup(kMinThresholdBytesPerThread, pixel_bytes);
  at::parallel_for(0, mask.numel(), min_pixels, [&](int64_t begin, int64_t end) {
    std::vector<uint8_t> buffer(std::min(chunk, end - begin) * pixel_bytes);
    for (; begin < end; begin += chunk) {
      const int64_t pixels = std::min(chunk, end - begin), at = begin * pixel_bytes;
      kernel({bytes_of(input) + at, buffer.data(), pixels * pixel_bytes, /*bypass_cache=*/false},
             rule);
      select(bytes_of(mask) + begin, buffer.data(), bytes_of(kept) + at, destination + at, pixels);
    }
  });
}

const SlotFiller masked_filler(threshold_with_mask_slot, at::kCPU, threshold_with_mask);
const SlotFiller dense_filler(threshold_slot, at::kCPU, threshold);
const SlotFiller strided_filler(strided_threshold_slot, at::kCPU, threshold);

}  // namespace
}  // namespace torch_ascend_ops::cpu
