// The boundary between an op and the devices. csrc/<op>.h declares a slot for each kernel, and a
// device's library fills it as it loads. Where a slot has no kernel for a problem, the reference
// runs.
//
// The op checks its arguments and allocates its results first, so a kernel may rely on this:
//   - all tensors are on one device, and their shapes and dtypes fit the op;
//   - the result has at least one element, and is uninitialised;
//   - inputs have any strides and storage offset, unless the slot says otherwise.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <type_traits>

namespace torch_ascend_ops {

// What decides whether a kernel serves a call. Sizes never do. An op that has more to say derives
// from this, and gives its own members the defaults of a typical call.
struct Problem {
  c10::Device device;
  at::ScalarType dtype;
};

inline Problem problem_of(const at::Tensor& tensor) {
  return {tensor.device(), tensor.scalar_type()};
}

// Lets `python -m torch_ascend_ops info` ask whether a device has this kernel.
void list_kernel(const char* name, std::function<bool(const Problem&)> serves);

// While this is set, no slot has a kernel. The tests run the reference so, through the ops' bodies,
// as it runs on a device that we have no kernels for.
extern "C" C10_EXPORT bool torch_ascend_ops_reference_only;

template <typename Kernel, typename OpProblem = Problem>
class Slot {
 public:
  using Supports = bool(const OpProblem&);

  Slot() = default;

  // `info` lists the slots that have a name.
  explicit Slot(const char* name) {
    list_kernel(name, [this](const Problem& problem) { return find({problem}) != nullptr; });
  }

  // Null where the device has no kernel, or its kernel does not take this problem.
  Kernel* find(const OpProblem& problem) const {
    if (torch_ascend_ops_reference_only) return nullptr;
    const Entry& entry = entries_[static_cast<int>(problem.device.type())];
    return entry.supports == nullptr || entry.supports(problem) ? entry.kernel : nullptr;
  }

  // For an op that brings every device's tensors to the CPU's kernel.
  Kernel* on_cpu() const { return entries_[static_cast<int>(at::kCPU)].kernel; }

  void fill(c10::DeviceType device, Kernel* kernel, Supports* supports) {
    entries_[static_cast<int>(device)] = {kernel, supports};
  }

 private:
  struct Entry {
    Kernel* kernel = nullptr;
    Supports* supports = nullptr;
  };

  Entry entries_[c10::COMPILE_TIME_MAX_DEVICE_TYPES];
};

// A constant of this type fills a slot when its library loads. Without `supports`, the kernel takes
// every problem that passes the op's checks.
struct SlotFiller {
  template <typename Kernel, typename OpProblem>
  SlotFiller(Slot<Kernel, OpProblem>& slot, c10::DeviceType device,
             std::type_identity_t<Kernel>* kernel,
             typename Slot<Kernel, OpProblem>::Supports* supports = nullptr) {
    slot.fill(device, kernel, supports);
  }
};

}  // namespace torch_ascend_ops
