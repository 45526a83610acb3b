#include "csrc/ops/threshold/threshold_rule.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "csrc/core/checks.h"

namespace torch_ascend_ops {
namespace {

// Holds every 64-bit integer and every double exactly, on x86-64 and on aarch64.
using Number = long double;

Number to_number(const char* op, const char* name, const at::Scalar& scalar) {
  TORCH_CHECK(!scalar.isComplex(), op, ": ", name, " must be a real number, but got ",
              scalar.toComplexDouble());
  if (scalar.isFloatingPoint()) return scalar.toDouble();
  if (scalar.type() == at::kUInt64) return scalar.toUInt64();
  return scalar.toLong();
}

template <typename T>
constexpr Number kLowest = std::numeric_limits<T>::lowest();
template <typename T>
constexpr Number kHighest = std::numeric_limits<T>::max();

// `number` is whole if T is an integer, and then saturates.
template <typename T>
T nearest(Number number) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(std::clamp(number, kLowest<T>, kHighest<T>));
  } else if constexpr (std::is_same_v<T, double>) {
    return static_cast<double>(number);
  } else {
    return static_cast<T>(static_cast<float>(number));
  }
}

template <typename T>
uint64_t bits_of(T value) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  return bits;
}

template <typename T>
ThresholdRule make_rule(Comparison comparison, Selection selection, Number threshold, T value) {
  T bound = nearest<T>(threshold);
  if constexpr (std::is_integral_v<T>) {
    // Below the range, the comparison is the opposite one against the highest value.
    if (threshold < kLowest<T>) {
      bound = std::numeric_limits<T>::max();
      comparison =
          comparison == Comparison::kGreater ? Comparison::kLessEqual : Comparison::kGreater;
    }
  } else if constexpr (sizeof(T) == 2) {
    // A 16-bit float compares with a float32 as it does with that number rounded down.
    if (static_cast<float>(bound) > static_cast<float>(threshold)) {
      bound.x += std::signbit(static_cast<float>(bound)) ? 1 : -1;
    }
  }
  return {comparison, selection, bits_of(bound), bits_of(value)};
}

template <typename Function>
ThresholdRule with_element_type(at::ScalarType dtype, const Function& function) {
  switch (dtype) {
    case at::kByte:
      return function(uint8_t{});
    case at::kChar:
      return function(int8_t{});
    case at::kUInt16:
      return function(uint16_t{});
    case at::kShort:
      return function(int16_t{});
    case at::kInt:
      return function(int32_t{});
    case at::kLong:
      return function(int64_t{});
    case at::kHalf:
      return function(at::Half{});
    case at::kBFloat16:
      return function(at::BFloat16{});
    case at::kFloat:
      return function(float{});
    case at::kDouble:
      return function(double{});
    default:
      TORCH_INTERNAL_ASSERT(false, "unchecked dtype ", dtype);
  }
}

void check_not_nan(const char* op, const char* name, Number number) {
  TORCH_CHECK(!std::isnan(number), op, ": ", name, " must be a number for an integer input, ",
              "but got nan");
}

}  // namespace

void check_threshold_dtype(const char* op, const char* name, const at::Tensor& tensor) {
  const at::ScalarType dtype = tensor.scalar_type();
  TORCH_CHECK(is_threshold_dtype(dtype), op, ": ", name,
              " must be uint8, int8, uint16, int16, int32, int64, float32, half, ",
              "bfloat16 or float64, but got ", dtype_name(dtype));
}

CvThresholdType check_cv_threshold_type(const char* op, int64_t type) {
  TORCH_CHECK_VALUE(type >= 0 && type <= static_cast<int64_t>(CvThresholdType::kToZeroInv), op,
                    ": type must be one of THRESH_BINARY, THRESH_BINARY_INV, ",
                    "THRESH_TRUNC, THRESH_TOZERO and THRESH_TOZERO_INV (0 to 4), but got ", type);
  return static_cast<CvThresholdType>(type);
}

ThresholdRule torch_threshold_rule(at::ScalarType dtype, const at::Scalar& threshold,
                                   const at::Scalar& value) {
  constexpr const char* kOp = "threshold";
  Number bound = to_number(kOp, "threshold", threshold);
  const Number number = to_number(kOp, "value", value);
  return with_element_type(dtype, [&](auto element) {
    using T = decltype(element);
    bool fits;
    if constexpr (std::is_integral_v<T>) {
      check_not_nan(kOp, "threshold", bound);
      bound = std::trunc(bound);
      // Like torch, let a negative value wrap around in an unsigned type: -1 sets every bit.
      const Number lowest = std::is_signed_v<T> ? kLowest<T> : -kHighest<T>;
      fits = std::trunc(number) >= lowest && std::trunc(number) <= kHighest<T>;
      if (fits) element = static_cast<T>(static_cast<int64_t>(number));
    } else {
      element = nearest<T>(number);
      fits = !std::isfinite(number) || std::isfinite(static_cast<double>(element));
    }
    TORCH_CHECK(fits, kOp, ": value must fit the dtype of input (", dtype_name(dtype),
                "), but got ", number);
    return make_rule(Comparison::kLessEqual, Selection::kValueElseInput, bound, element);
  });
}

ThresholdRule cv_threshold_rule(const char* op, at::ScalarType dtype, const at::Scalar& thresh,
                                const at::Scalar& maxval, CvThresholdType type) {
  Number bound = to_number(op, "thresh", thresh);
  Number value = to_number(op, "maxval", maxval);
  if (at::isIntegralType(dtype, /*includeBool=*/false)) {
    check_not_nan(op, "thresh", bound);
    check_not_nan(op, "maxval", value);
    bound = std::floor(bound);
    value = std::nearbyint(value);
  }
  // The inverted types test `<=` rather than swapping the outcomes, so that NaN gives 0 in both.
  const bool inverted = type == CvThresholdType::kBinaryInv || type == CvThresholdType::kToZeroInv;
  Selection selection = Selection::kValueElseZero;
  if (type == CvThresholdType::kTrunc) {
    selection = Selection::kValueElseInput;
    value = bound;
  } else if (type == CvThresholdType::kToZero || type == CvThresholdType::kToZeroInv) {
    selection = Selection::kInputElseZero;
  }
  return with_element_type(dtype, [&](auto element) {
    return make_rule(inverted ? Comparison::kLessEqual : Comparison::kGreater, selection, bound,
                     nearest<decltype(element)>(value));
  });
}

}  // namespace torch_ascend_ops
