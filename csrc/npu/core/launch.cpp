// torch_npu has helpers for much of this in npu_cpp_extension.h, but not in its releases for
// CANN 8.5.
#include "csrc/npu/core/launch.h"

#include <ATen/ops/empty.h>
#include <dlfcn.h>

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "csrc/core/plain_layout.h"
#include "torch_npu/csrc/core/npu/NPUFormat.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"
#include "torch_npu/csrc/framework/OpCommand.h"

namespace torch_ascend_ops::npu {
namespace {

// The op package is installed beside this library.
std::filesystem::path op_package() {
  Dl_info self{};
  TORCH_INTERNAL_ASSERT(dladdr(reinterpret_cast<void*>(&op_package), &self) != 0);
  return std::filesystem::path(self.dli_fname).parent_path() / "vendors/torch_ascend_ops";
}

// A function of a library that torch_npu uses too. Not linking it lets the adapter build without
// CANN.
template <typename Function>
Function* cann_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY);
  void* function = handle == nullptr ? nullptr : dlsym(handle, name);
  TORCH_CHECK(function != nullptr, "torch_ascend_ops cannot find CANN's ", name, ": ", dlerror());
  return reinterpret_cast<Function*>(function);
}

const tao::Chip* find_chip() {
  const char* name = cann_function<const char*()>("libascendcl.so", "aclrtGetSocName")();
  TORCH_CHECK(name != nullptr, "CANN does not say which chip the NPU is");
  const std::string_view model = name;
  for (const tao::Chip& chip : tao::kChips) {
    // "Ascend910B" with nothing after it is a model of the older 910.
    if (!model.starts_with(chip.model_prefix) || model == chip.model_prefix) continue;
    // An install may have been built for other chips only.
    const bool built =
        std::filesystem::exists(op_package() / "op_impl/ai_core/tbe/kernel" / chip.soc);
    return built ? &chip : nullptr;
  }
  return nullptr;
}

// By its path, because other projects' op packages have the same file name.
void* open_op_library() {
  const std::filesystem::path path = op_package() / "op_api/lib/libcust_opapi.so";
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  TORCH_CHECK(library != nullptr, "torch_ascend_ops cannot load its CANN op package: ", dlerror());
  return library;
}

void* find_function(const std::string& name) {
  static void* const library = open_op_library();
  void* function = dlsym(library, name.c_str());
  TORCH_CHECK(function != nullptr, "the CANN op package of torch_ascend_ops has no ", name);
  return function;
}

// CANN's functions for the descriptors of arguments.
struct Descriptors {
  template <typename Function>
  static Function* find(const char* name) {
    return cann_function<Function>("libopapi.so", name);
  }

  using CreateTensor = aclTensor*(const int64_t* sizes, uint64_t rank, aclDataType,
                                  const int64_t* strides, int64_t offset, aclFormat,
                                  const int64_t* storage_sizes, uint64_t storage_rank,
                                  void* storage);
  using CreateList = aclIntArray*(const int64_t* values, uint64_t count);

  CreateTensor* create_tensor = find<CreateTensor>("aclCreateTensor");
  CreateList* create_list = find<CreateList>("aclCreateIntArray");
  int (*destroy_tensor)(const aclTensor*) = find<int(const aclTensor*)>("aclDestroyTensor");
  int (*destroy_list)(const aclIntArray*) = find<int(const aclIntArray*)>("aclDestroyIntArray");
};

const Descriptors& descriptors() {
  static const Descriptors functions;
  return functions;
}

aclDataType acl_dtype(at::ScalarType dtype) {
  static const std::map<at::ScalarType, aclDataType> dtypes = {
      {at::kFloat, ACL_FLOAT},   {at::kHalf, ACL_FLOAT16},  {at::kBFloat16, ACL_BF16},
      {at::kDouble, ACL_DOUBLE}, {at::kChar, ACL_INT8},     {at::kByte, ACL_UINT8},
      {at::kShort, ACL_INT16},   {at::kUInt16, ACL_UINT16}, {at::kInt, ACL_INT32},
      {at::kUInt32, ACL_UINT32}, {at::kLong, ACL_INT64},    {at::kUInt64, ACL_UINT64},
      {at::kBool, ACL_BOOL}};
  return dtypes.at(dtype);
}

// Puts the calling thread under the stream's limit on cores. torch_npu says when that is needed.
void use_core_limit_of(aclrtStream stream) {
  static const auto use =
      cann_function<aclError(aclrtStream)>("libascendcl.so", "aclrtUseStreamResInCurrentThread");
  const aclError status = use(stream);
  TORCH_CHECK(status == ACL_SUCCESS, "CANN cannot apply the stream's core limit: status ", status);
}

// CANN keeps the text per thread, and forgets it once read.
std::string recent_error() {
  const char* text = c10_npu::c10_npu_get_error_message();
  return text == nullptr ? "" : text;
}

// With allow_internal_format on, convolutions and matrix products return blocked layouts.
at::Tensor in_plain_layout(const at::Tensor& tensor) {
  const int64_t format = at_npu::native::get_npu_format(tensor);
  const bool plain = format == ACL_FORMAT_ND || format == ACL_FORMAT_NCHW ||
                     format == ACL_FORMAT_NHWC || format == ACL_FORMAT_NCDHW;
  if (plain) return tensor;
  const c10::DeviceGuard guard(tensor.device());
  return at_npu::native::npu_format_cast(tensor, ACL_FORMAT_ND);
}

const SlotFiller filler(plain_layout_slot, at::kPrivateUse1, in_plain_layout);

}  // namespace

const tao::Chip* served_chip() {
  static const tao::Chip* const chip = find_chip();
  return chip;
}

// The descriptors that the executor refers to until the second phase has run. They hold no tensor:
// torch_npu reuses freed memory in stream order, so the memory outlasts the op anyway.
struct AclnnCall::Handles {
  std::vector<aclTensor*> tensors;
  std::vector<aclIntArray*> lists;

  void release() {
    for (aclTensor* tensor : std::exchange(tensors, {})) descriptors().destroy_tensor(tensor);
    for (aclIntArray* list : std::exchange(lists, {})) descriptors().destroy_list(list);
  }

  ~Handles() { release(); }
};

AclnnCall::AclnnCall(const char* name, c10::Device device)
    : name_(name),
      device_(device),
      guard_(device),
      stream_(c10_npu::getCurrentNPUStream().stream(/*need_empty=*/false)),
      first_phase_(find_function(std::string(name) + "GetWorkspaceSize")),
      second_phase_(find_function(name)),
      handles_(std::make_shared<Handles>()) {
  // Before the first phase, whose tiling must know how many cores it may use.
  if (c10_npu::check_enqueue_need_use(stream_)) use_core_limit_of(stream_);
}

const aclTensor* AclnnCall::convert(const at::Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  TORCH_INTERNAL_ASSERT(tensor.device() == device_ && tensor.is_contiguous(), name_,
                        " needs contiguous tensors on one device");
  const int64_t storage_size = tensor.storage().nbytes() / tensor.itemsize();
  return handles_->tensors.emplace_back(descriptors().create_tensor(
      tensor.sizes().data(), tensor.dim(), acl_dtype(tensor.scalar_type()), tensor.strides().data(),
      tensor.storage_offset(), ACL_FORMAT_ND, &storage_size, 1,
      const_cast<void*>(tensor.storage().data())));
}

const aclIntArray* AclnnCall::convert(at::IntArrayRef list) {
  return handles_->lists.emplace_back(descriptors().create_list(list.data(), list.size()));
}

void AclnnCall::check_first_phase(int status) const {
  TORCH_CHECK(status == 0, name_, "GetWorkspaceSize failed with status ", status, ": ",
              recent_error(),
              "\nIf CANN does not know the op, import torch_ascend_ops before the first op on the "
              "NPU: CANN looks for custom ops only once.");
}

void AclnnCall::enqueue_second_phase(at::Tensor& workspace, uint64_t workspace_bytes,
                                     aclOpExecutor* executor) {
  if (!workspace.defined()) {
    workspace =
        at::empty({static_cast<int64_t>(workspace_bytes)}, at::dtype(at::kByte).device(device_));
  }
  TORCH_INTERNAL_ASSERT(workspace.nbytes() >= workspace_bytes, name_, " outgrew its workspace");
  using SecondPhase = int(void* workspace, uint64_t bytes, aclOpExecutor*, aclrtStream);
  at_npu::native::OpCommand::RunOpApiV2(
      name_, [second_phase = reinterpret_cast<SecondPhase*>(second_phase_), handles = handles_,
              address = workspace.data_ptr(), workspace_bytes, executor, stream = stream_] {
        if (c10_npu::check_dequeue_need_use(stream)) use_core_limit_of(stream);
        const int status = second_phase(address, workspace_bytes, executor, stream);
        handles->release();
        return status;  // torch_npu raises it, with CANN's text
      });
}

}  // namespace torch_ascend_ops::npu
