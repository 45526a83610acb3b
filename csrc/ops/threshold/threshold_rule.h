// Turns the arguments of torch's and OpenCV's threshold into the one rule that the kernels apply.
#pragma once

#include "csrc/ops/threshold/threshold.h"

namespace torch_ascend_ops {

// Numbered as cv2.THRESH_*.
enum class CvThresholdType { kBinary, kBinaryInv, kTrunc, kToZero, kToZeroInv };

void check_threshold_dtype(const char* op, const char* name, const at::Tensor& tensor);

CvThresholdType check_cv_threshold_type(const char* op, int64_t type);

ThresholdRule torch_threshold_rule(at::ScalarType dtype, const at::Scalar& threshold,
                                   const at::Scalar& value);

ThresholdRule cv_threshold_rule(const char* op, at::ScalarType dtype, const at::Scalar& thresh,
                                const at::Scalar& maxval, CvThresholdType type);

}  // namespace torch_ascend_ops
