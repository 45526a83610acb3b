// The schemas, and their binding to the dispatcher. Exported models name these schemas: an existing
// one may gain trailing arguments with defaults, and may not change otherwise.
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <list>
#include <string>

#include "csrc/dispatch.h"
#include "csrc/ops.h"

namespace torch_ascend_ops {
namespace {

constexpr const char* kSchemas[] = {
    "grid_sample(Tensor input, Tensor grid, str mode='bilinear', str padding_mode='zeros', "
    "bool align_corners=False) -> Tensor",
    "threshold(Tensor input, Scalar threshold, Scalar value) -> Tensor",
    "threshold_(Tensor(a!) input, Scalar threshold, Scalar value) -> ()",
    "threshold_cv(Tensor src, Scalar thresh, Scalar maxval, int type) -> Tensor",
    "threshold_cv_into(Tensor src, Scalar thresh, Scalar maxval, int type, Tensor(a!) dst) -> ()",
    "threshold_level(Tensor src, str method) -> Tensor",
    "rotate(Tensor input, int angle, int[] dims=[0, 1]) -> Tensor",
    "rotate_into(Tensor input, int angle, int[] dims, Tensor(a!) dst) -> ()",
    "background_replace(Tensor background, Tensor source, Tensor mask) -> Tensor",
    "roiaware_pool3d(Tensor rois, Tensor pts, Tensor pts_feature, int[3] out_size, "
    "int max_pts_per_voxel=128, str mode='max', str origin='bottom') -> Tensor",
    "roiaware_pool3d_with_indices(Tensor rois, Tensor pts, Tensor pts_feature, int[3] out_size, "
    "int max_pts_per_voxel=128, str mode='max', str origin='bottom') -> (Tensor, Tensor, Tensor)",
};

void bind_ops(torch::Library& library) {
  library.impl("grid_sample", &grid_sample);
  library.impl("threshold", &threshold);
  library.impl("threshold_", &threshold_);
  library.impl("threshold_cv", &threshold_cv);
  library.impl("threshold_cv_into", &threshold_cv_into);
  library.impl("threshold_level", &threshold_level);
  library.impl("rotate", &rotate);
  library.impl("rotate_into", &rotate_into);
  library.impl("background_replace", &background_replace);
  library.impl("roiaware_pool3d", &roiaware_pool3d);
  library.impl("roiaware_pool3d_with_indices", &roiaware_pool3d_with_indices);
}

bool needs_derivative(const c10::IValue& argument) {
  if (!argument.isTensor()) return false;
  const at::Tensor& tensor = argument.toTensor();
  return (tensor.requires_grad() && c10::GradMode::is_enabled()) ||
         (tensor.defined() && tensor._fw_grad(/*level=*/0).defined());
}

// The derivative formulas are in Python, and a trip there costs several times a small kernel. This
// makes the trip only for calls that need a derivative.
void skip_idle_autograd(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                        torch::jit::Stack* stack) {
  const auto arguments = torch::jit::last(*stack, op.schema().arguments().size());
  if (std::any_of(arguments.begin(), arguments.end(), needs_derivative)) {
    op.callBoxedForDispatchKey(c10::DispatchKey::Autograd, *stack);
    return;
  }
  at::AutoDispatchBelowADInplaceOrView below_autograd;
  op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
}

// The ops take views of their arguments, which is sound only in the plain layout.
void call_in_plain_layout(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::vector<c10::Argument>& declared = op.schema().arguments();
  std::vector<std::pair<at::Tensor, at::Tensor>> written;
  for (size_t i = 0; i < declared.size(); ++i) {
    c10::IValue& argument = torch::jit::peek(*stack, i, declared.size());
    if (!argument.isTensor() || !argument.toTensor().is_privateuseone()) continue;
    const at::Tensor given = argument.toTensor();
    const at::Tensor plain = kernels_for(given.device().type()).in_plain_layout(given);
    if (plain.is_same(given)) continue;
    if (declared[i].alias_info()) written.emplace_back(given, plain);
    argument = plain;
  }
  op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, *stack);
  for (const auto& [given, plain] : written) given.copy_(plain);
}

// A registration lasts as long as its Library.
torch::Library& lasting_library(c10::DispatchKey key) {
  static std::list<torch::Library> libraries;
  return libraries.emplace_back(torch::Library::IMPL, "torch_ascend_ops", key, __FILE__, __LINE__);
}

Kernels device_kernels[c10::COMPILE_TIME_MAX_DEVICE_TYPES];

}  // namespace

const Kernels& kernels_for(c10::DeviceType device) {
  return device_kernels[static_cast<int>(device)];
}

void register_kernels(c10::DeviceType device, const Kernels& kernels) {
  device_kernels[static_cast<int>(device)] = kernels;
  using Key = c10::DispatchKey;
  const bool cpu = device == c10::DeviceType::CPU;
  torch::Library& backend = lasting_library(cpu ? Key::CPU : Key::PrivateUse1);
  torch::Library& autograd = lasting_library(cpu ? Key::AutogradCPU : Key::AutogradPrivateUse1);
  if (!kernels.in_plain_layout) bind_ops(backend);
  for (const std::string schema : kSchemas) {
    const std::string name = schema.substr(0, schema.find('('));
    autograd.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<&skip_idle_autograd>());
    if (kernels.in_plain_layout) {
      backend.impl(name.c_str(),
                   torch::CppFunction::makeFromBoxedFunction<&call_in_plain_layout>());
    }
  }
}

std::vector<at::Tensor> call_fallback(const char* op, std::vector<c10::IValue> arguments) {
  const std::string name = std::string("torch_ascend_ops_fallback::") + op;
  c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "").callBoxed(arguments);
  std::vector<at::Tensor> results;
  for (c10::IValue& result : arguments) results.push_back(std::move(result).toTensor());
  return results;
}

TORCH_LIBRARY(torch_ascend_ops, library) {
  for (const char* schema : kSchemas) library.def(schema, {at::Tag::pt2_compliant_tag});
  // Private to the gradient of roiaware_pool3d, and never traced.
  library.def(
      "_roiaware_pairs(Tensor rois, Tensor pts, int[3] out_size, int max_pts_per_voxel, "
      "str origin) -> Tensor");
}

TORCH_LIBRARY_IMPL(torch_ascend_ops, CompositeExplicitAutograd, library) {
  bind_ops(library);
  library.impl("_roiaware_pairs", &roiaware_pairs);
}

TORCH_LIBRARY_IMPL(torch_ascend_ops, Meta, library) { bind_ops(library); }

}  // namespace torch_ascend_ops
