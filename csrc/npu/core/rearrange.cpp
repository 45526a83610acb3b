#include "csrc/npu/core/rearrange.h"

#include <algorithm>

#include "csrc/core/rearrange.h"
#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_kernel/core/rearrange_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

// `input` and `output` are flat bytes, and the rest is as op_host/rearrange.cpp says.
void copy_view(const at::Tensor& input, at::IntArrayRef sizes, at::IntArrayRef steps,
               const at::Tensor& output) {
  if (sizes.size() <= kRearrangeMaxRank) {
    return launch("aclnnTaoRearrange", input, sizes, steps, output);
  }
  const int64_t count = sizes[0], step = std::abs(steps[0]);
  const int64_t read = input.numel() - (count - 1) * step, written = output.numel() / count;
  for (int64_t i = 0; i < count; ++i) {
    copy_view(input.narrow(0, (steps[0] < 0 ? count - 1 - i : i) * step, read), sizes.slice(1),
              steps.slice(1), output.narrow(0, i * written, written));
  }
}

void copy_contiguously(const at::Tensor& input, const at::Tensor& output) {
  rearrange(input, {}, output);
}

bool supports(const Problem&) { return runs(kRearrangeNeeds); }

const SlotFiller filler(rearrange_slot, at::kPrivateUse1, copy_contiguously, supports);

}  // namespace

void rearrange(const at::Tensor& input, at::IntArrayRef reversed, const at::Tensor& output) {
  at::DimVector sizes, steps;
  const auto add_dim = [&](int64_t size, int64_t step) {
    if (sizes.empty() || steps.back() != size * step) {
      sizes.push_back(1);
      steps.push_back(0);
    }
    sizes.back() *= size;
    steps.back() = step;
  };
  const int64_t width = input.element_size();
  int64_t span = 1;
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    if (input.size(dim) == 1) continue;
    const bool backwards = std::find(reversed.begin(), reversed.end(), dim) != reversed.end();
    add_dim(input.size(dim), input.stride(dim) * (backwards ? -width : width));
    span += (input.size(dim) - 1) * input.stride(dim);
  }
  add_dim(width, 1);
  copy_view(flat_bytes_of(input.as_strided({span}, {1})), sizes, steps, flat_bytes_of(output));
}

}  // namespace torch_ascend_ops::npu
