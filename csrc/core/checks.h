// Argument checks that several ops share. A message names the op, the argument, the rule and the
// value.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <initializer_list>
#include <sstream>
#include <string>
#include <utility>

namespace torch_ascend_ops {

// As users write it: "int16", where C++ says "Short".
inline std::string dtype_name(at::ScalarType dtype) {
  return std::string(c10::getDtypeNames(dtype).first);
}

inline bool is_float(at::ScalarType dtype) {
  return dtype == at::kFloat || dtype == at::kHalf || dtype == at::kBFloat16 ||
         dtype == at::kDouble;
}

// Under torch.compile, a size such as that of `x[mask]` cannot be compared with anything.
inline bool has_data_dependent_size(const at::Tensor& tensor) {
  const auto sizes = tensor.sym_sizes();
  return !std::all_of(sizes.begin(), sizes.end(), [](auto& size) { return size.has_hint(); });
}

inline bool broadcasts_to(c10::SymIntArrayRef shape, c10::SymIntArrayRef target) {
  return shape.size() <= target.size() && std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                                                     [](const auto& size, const auto& wanted) {
                                                       return size == 1 || size == wanted;
                                                     });
}

inline void check_float(const char* op, const char* name, const at::Tensor& tensor) {
  TORCH_CHECK(is_float(tensor.scalar_type()), op, ": ", name,
              " must be float32, half, bfloat16 or float64, but got ",
              dtype_name(tensor.scalar_type()));
}

inline void check_same_device(const char* op, const char* name, const at::Tensor& tensor,
                              const char* other_name, const at::Tensor& other) {
  TORCH_CHECK(tensor.device() == other.device(), op, ": ", name, " must be on the device of ",
              other_name, " (", other.device(), "), but is on ", tensor.device());
}

inline void check_same_dtype(const char* op, const char* name, const at::Tensor& tensor,
                             const char* other_name, const at::Tensor& other) {
  TORCH_CHECK(tensor.scalar_type() == other.scalar_type(), op, ": ", name,
              " must have the dtype of ", other_name, " (", dtype_name(other.scalar_type()),
              "), but got ", dtype_name(tensor.scalar_type()));
}

// The value that `choices` gives for the text of a string argument.
template <typename Value>
Value choose(const char* op, const char* name, c10::string_view text,
             std::initializer_list<std::pair<const char*, Value>> choices) {
  for (const auto& [choice, value] : choices) {
    if (text == choice) return value;
  }
  std::ostringstream allowed;
  for (const auto& [choice, value] : choices) allowed << "'" << choice << "', ";
  C10_THROW_ERROR(ValueError, c10::str(op, ": ", name, " must be one of ", allowed.str(),
                                       "but got '", text, "'"));
}

}  // namespace torch_ascend_ops
