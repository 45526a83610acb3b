// Makes and destroys the handles, and turns them into ATen's types for the built-in ops.
#include <ATen/ops/from_blob.h>
#include <acl/acl_base.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <algorithm>
#include <map>

#include "sim/ascendc/chips.h"
#include "sim/runtime/builtin/builtin.h"

namespace sim {

at::ScalarType ScalarTypeOf(int acl_dtype) {
  static const std::map<int, at::ScalarType> types = {
      {ACL_FLOAT, at::kFloat},
      {ACL_FLOAT16, at::kHalf},
      {ACL_BF16, at::kBFloat16},
      {ACL_DOUBLE, at::kDouble},
      {ACL_INT8, at::kChar},
      {ACL_UINT8, at::kByte},
      {ACL_INT16, at::kShort},
      {ACL_UINT16, at::kUInt16},
      {ACL_INT32, at::kInt},
      {ACL_UINT32, at::kUInt32},
      {ACL_INT64, at::kLong},
      {ACL_UINT64, at::kUInt64},
      {ACL_BOOL, at::kBool},
      {ACL_COMPLEX64, at::kComplexFloat},
      {ACL_COMPLEX128, at::kComplexDouble},
  };
  const auto found = types.find(acl_dtype);
  TORCH_CHECK(found != types.end(), "the simulator has no aclDataType ", acl_dtype);
  return found->second;
}

at::Tensor ViewOf(const aclTensor* tensor) {
  if (tensor == nullptr) return {};
  TORCH_CHECK(tensor->format != ACL_FORMAT_NC1HWC0, "only a format cast can take NC1HWC0 here");
  const at::ScalarType dtype = ScalarTypeOf(tensor->dtype);
  char* data = static_cast<char*>(tensor->storage) + tensor->offset * c10::elementSize(dtype);
  return at::from_blob(data, tensor->sizes, tensor->strides, at::dtype(dtype).device(at::kCPU));
}

void DtypeCheck::operator()(const aclTensor* tensor) {
  if (tensor == nullptr) return;
  const at::ScalarType dtype = ScalarTypeOf(tensor->dtype);
  TORCH_CHECK(dtype != at::kBFloat16 || ChosenChip().has_bfloat16, "CANN has no bfloat16 on ",
              ChosenChip().model);
  TORCH_CHECK(taken_ & dtypes::Of(dtype), "CANN's built-in op does not take ", dtype);
  taken_ |= dtypes::kBool | dtypes::kIndices;  // A later tensor may be a mask or hold indices.
}

void RunPlainly(const std::function<void()>& body) {
  const c10::impl::ForceDispatchKeyGuard plain(
      c10::default_included_set, c10::default_excluded_set | c10::autograd_dispatch_keyset);
  body();
}

}  // namespace sim

namespace {

template <typename Handle>
int Destroy(const Handle* handle) {
  delete handle;
  return ACL_SUCCESS;
}

}  // namespace

extern "C" {

aclTensor* aclCreateTensor(const int64_t* sizes, uint64_t rank, aclDataType dtype,
                           const int64_t* strides, int64_t offset, aclFormat format,
                           const int64_t* /*storage_sizes*/, uint64_t /*storage_rank*/,
                           void* storage) {
  return new aclTensor{
      storage, dtype, format, offset, {sizes, sizes + rank}, {strides, strides + rank}};
}

// An at::Scalar has one of these types, and torch_npu passes it on as it is.
aclScalar* aclCreateScalar(void* value, aclDataType dtype) {
  if (dtype == ACL_DOUBLE) return new aclScalar{*static_cast<double*>(value)};
  if (dtype == ACL_INT64) return new aclScalar{*static_cast<int64_t*>(value)};
  if (dtype == ACL_UINT64) return new aclScalar{*static_cast<uint64_t*>(value)};
  if (dtype == ACL_BOOL) return new aclScalar{*static_cast<bool*>(value)};
  TORCH_CHECK(dtype == ACL_COMPLEX128, "the simulator has no scalar of aclDataType ", dtype);
  return new aclScalar{*static_cast<c10::complex<double>*>(value)};
}

// A list owns its scalars.
aclScalarList* aclCreateScalarList(const aclScalar* const* scalars, uint64_t count) {
  auto* list = new aclScalarList;
  for (uint64_t i = 0; i < count; ++i) {
    list->values.push_back(scalars[i]->value);
    Destroy(scalars[i]);
  }
  return list;
}

aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t count) {
  return new aclIntArray{{values, values + count}};
}

// A list of flags is held as one of integers.
aclIntArray* aclCreateBoolArray(const bool* values, uint64_t count) {
  return new aclIntArray{{values, values + count}};
}

aclTensorList* aclCreateTensorList(const aclTensor* const* tensors, uint64_t count) {
  return new aclTensorList{{tensors, tensors + count}};
}

int aclGetViewShape(const aclTensor* tensor, int64_t** sizes, uint64_t* rank) {
  *rank = tensor->sizes.size();
  *sizes = new int64_t[*rank];
  std::copy(tensor->sizes.begin(), tensor->sizes.end(), *sizes);
  return ACL_SUCCESS;
}

int aclDestroyTensor(const aclTensor* tensor) { return Destroy(tensor); }
int aclDestroyScalar(const aclScalar* scalar) { return Destroy(scalar); }
int aclDestroyScalarList(const aclScalarList* list) { return Destroy(list); }
int aclDestroyIntArray(const aclIntArray* list) { return Destroy(list); }
int aclDestroyBoolArray(const aclIntArray* list) { return Destroy(list); }

// A list owns its tensors.
int aclDestroyTensorList(const aclTensorList* list) {
  for (const aclTensor* tensor : list->tensors) Destroy(tensor);
  return Destroy(list);
}

}  // extern "C"
