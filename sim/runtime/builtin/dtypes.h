// The sets of dtypes that built-in ops take. Each op's is the list for Atlas A2 in its source, in
// CANN's ops-math and ops-nn repositories, or else in its header.
#pragma once

#include <c10/core/ScalarType.h>

#include <cstdint>

namespace sim::dtypes {

using Set = uint64_t;

constexpr Set Of(c10::ScalarType dtype) { return Set{1} << static_cast<int>(dtype); }

constexpr Set kBool = Of(c10::kBool);
constexpr Set kInt8 = Of(c10::kChar);
constexpr Set kBytes = kInt8 | Of(c10::kByte);
constexpr Set kInt16 = Of(c10::kShort);
constexpr Set kUint16 = Of(c10::kUInt16);
constexpr Set kInt32 = Of(c10::kInt);
constexpr Set kInt64 = Of(c10::kLong);
constexpr Set kIndices = kInt32 | kInt64;
constexpr Set kIntegers = kBytes | kInt16 | kIndices;
constexpr Set kWideUnsigned = kUint16 | Of(c10::kUInt32) | Of(c10::kUInt64);
constexpr Set kBfloat16 = Of(c10::kBFloat16);
constexpr Set kFloats = Of(c10::kFloat) | Of(c10::kHalf) | kBfloat16;
constexpr Set kDouble = Of(c10::kDouble);
constexpr Set kComplex = Of(c10::kComplexFloat) | Of(c10::kComplexDouble);
constexpr Set kNumbers = kFloats | kDouble | kIntegers;
constexpr Set kUsual = kNumbers | kBool;
constexpr Set kAll = kUsual | kWideUnsigned | kComplex;

}  // namespace sim::dtypes
