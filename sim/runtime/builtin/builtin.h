// Defines stand-ins for CANN's built-in aclnn ops, as ATen's CPU ops on views of device memory.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "sim/runtime/builtin/dtypes.h"
#include "sim/runtime/device.h"

struct aclScalar {
  at::Scalar value;
};

struct aclScalarList {
  std::vector<at::Scalar> values;
};

struct aclTensorList {
  std::vector<const aclTensor*> tensors;
};

// The caller deletes the array.
extern "C" int aclGetViewShape(const aclTensor* tensor, int64_t** sizes, uint64_t* rank);

namespace sim {

at::ScalarType ScalarTypeOf(int acl_dtype);

// A CPU tensor over the same memory; undefined for null.
at::Tensor ViewOf(const aclTensor* tensor);

// For each parameter type of a stand-in, what torch_npu passes in its place.
template <typename T>
struct Parameter {
  using Passed = T;
  static T Convert(T value) { return value; }
};
template <>
struct Parameter<at::Tensor> {
  using Passed = const aclTensor*;
  static at::Tensor Convert(Passed tensor) { return ViewOf(tensor); }
};
template <>
struct Parameter<at::Scalar> {
  using Passed = const aclScalar*;
  static at::Scalar Convert(Passed scalar) { return scalar->value; }
};
template <>
struct Parameter<std::optional<at::Scalar>> {
  using Passed = const aclScalar*;
  static std::optional<at::Scalar> Convert(Passed scalar) {
    return scalar ? std::optional(scalar->value) : std::nullopt;
  }
};
template <>
struct Parameter<at::ScalarType> {
  using Passed = int;
  static at::ScalarType Convert(Passed dtype) { return ScalarTypeOf(dtype); }
};
template <>
struct Parameter<std::vector<int64_t>> {
  using Passed = const aclIntArray*;
  static std::vector<int64_t> Convert(Passed list) {
    return list ? list->values : std::vector<int64_t>();
  }
};
template <>
struct Parameter<std::vector<at::Tensor>> {
  using Passed = const aclTensorList*;
  static std::vector<at::Tensor> Convert(Passed list) {
    std::vector<at::Tensor> views;
    for (const aclTensor* tensor : list->tensors) views.push_back(ViewOf(tensor));
    return views;
  }
};

// Runs `body` out of reach of the caller's autograd, autocast and Python modes.
void RunPlainly(const std::function<void()>& body);

// Throws, as the real op would, at a tensor whose dtype it lacks.
class DtypeCheck {
 public:
  explicit DtypeCheck(dtypes::Set taken) : taken_(taken) {}

  void operator()(const aclTensor* tensor);
  void operator()(const aclTensorList* list) {
    for (const aclTensor* tensor : list->tensors) (*this)(tensor);
  }
  template <typename T>
  void operator()(const T&) {}

 private:
  dtypes::Set taken_;
};

template <auto body, dtypes::Set taken>
struct Builtin;

template <typename... Args, void (*body)(Args...), dtypes::Set taken>
struct Builtin<body, taken> {
  static int GetWorkspaceSize(typename Parameter<Args>::Passed... args, uint64_t* workspace_bytes,
                              aclOpExecutor** executor) {
    *workspace_bytes = 0;
    // The handles stay alive until the second phase has run.
    const auto run = [=](void*, uint64_t) {
      RunPlainly([&] { body(Parameter<Args>::Convert(args)...); });
    };
    const auto prepare = [&] {
      DtypeCheck check(taken);
      (check(args), ...);
      return aclOpExecutor{run};
    };
    return FirstPhase(prepare, executor);
  }
};

}  // namespace sim

// BUILTIN(Name, dtypes, parameters...) { body } exports aclnnName and aclnnNameGetWorkspaceSize.
// Only a template knows the second one's parameters, so it is an indirect function, resolved at
// load time.
#define BUILTIN(Name, taken, ...)                                                            \
  static void Run##Name(__VA_ARGS__);                                                        \
  extern "C" {                                                                               \
  static auto* Resolve##Name() __asm__("Resolve" #Name);                                     \
  static auto* Resolve##Name() { return &sim::Builtin<Run##Name, taken>::GetWorkspaceSize; } \
  [[gnu::ifunc("Resolve" #Name)]] decltype(sim::Builtin<Run##Name, taken>::GetWorkspaceSize) \
      aclnn##Name##GetWorkspaceSize;                                                         \
  int aclnn##Name(void* workspace, uint64_t bytes, aclOpExecutor* executor, void* stream) {  \
    sim::RecordBuiltin("aclnn" #Name);                                                       \
    return sim::SecondPhase(workspace, bytes, executor, stream);                             \
  }                                                                                          \
  }                                                                                          \
  static void Run##Name(__VA_ARGS__)
