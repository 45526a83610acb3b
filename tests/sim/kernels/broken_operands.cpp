// Kernels that break a rule on bounds, alignment, overlap or limits, and keep it when `broken` is
// false. A comment above the offending line gives the rule. x and y hold 1024 floats.
#include "cases.h"

extern "C" __global__ __aicore__ void cases(GM_ADDR x_address, GM_ADDR y_address, GM_ADDR flag) {
  const bool broken = Global<int32_t>(flag).GetValue(0);
  auto x = Global<float>(x_address);
  auto y = Global<float>(y_address)[GetBlockIdx() * 512];
  TPipe pipe;
  const auto a = Reserve<float>(pipe, 256);
  const auto b = Reserve<float>(pipe, 256);
  const auto c = Reserve<float>(pipe, 256);
  const auto big = Reserve<float>(pipe, 16384);
  const auto bits = Reserve<uint8_t>(pipe, 64);
  const auto offsets = Reserve<uint32_t>(pipe, 16384);
  Duplicate(offsets, 0u, 16384);
  Duplicate(a, 1.0f, 256);
  PipeBarrier<PIPE_ALL>();
  const UnaryRepeatParams dense;
  uint64_t kept;

  CASE(write_past_a_buffer) {
    // Fault: UB bounds
    Duplicate(a, 0.0f, broken ? 257 : 256);
  }
  CASE(read_past_a_buffer) {
    // Fault: UB bounds
    Abs(big, a[8], broken ? 249 : 248);
  }
  CASE(stride_past_a_buffer) {
    // Fault: UB bounds
    Abs(big, a, 64, 2, {1, 1, 8, broken ? 25 : 24});
  }
  CASE(idle_lanes_may_lie_past_a_buffer) {
    // Fault: UB bounds
    Abs(big, a[248], broken ? 9 : 8, 1, dense);
  }
  CASE(scalar_past_a_buffer) {
    // Fault: UB bounds
    a.GetValue(broken ? 256 : 255);
  }
  CASE(tensor_before_its_buffer) {
    // Fault: UB bounds
    Duplicate(b[broken ? -8 : 0], 0.0f, 8);
  }
  CASE(tensor_without_a_buffer) {
    // Fault: UB bounds
    Duplicate(broken ? LocalTensor<float>() : a, 0.0f, 8);
  }
  CASE(padding_past_a_buffer) {
    // Fault: UB bounds
    DataCopyPad(a, x, {1, 1024, 0, 0, 0}, {true, 0, broken, 0});
  }
  CASE(gather_past_a_buffer) {
    offsets.SetValue(5, broken ? 1024 : 1020);
    // Fault: UB bounds
    Gather(b, a, offsets, 0, 8);
  }
  CASE(gather_mask_past_a_buffer) {
    // Fault: UB bounds
    GatherMask(a, big, 1, false, 0, {1, broken ? 9 : 8, 8, 0}, kept);
  }
  CASE(lone_transpose_repeat_applies_its_stride) {
    LocalTensor<float> from[16], to[16];
    for (int row = 0; row < 16; ++row) from[row] = a[128 + row * 8], to[row] = b[row * 8];
    // Fault: UB bounds
    TransDataTo5HD(to, from, {false, false, 1, 0, broken});
  }
  CASE(read_past_a_gm_tensor) {
    // Fault: GM bounds
    DataCopy(a, x[broken ? 1017 : 1016], 8);
  }
  CASE(read_before_a_gm_tensor) {
    // Fault: GM bounds
    DataCopy(a, x[broken ? -1 : 0], 8);
  }
  CASE(strided_write_past_a_gm_tensor) {
    // Fault: GM bounds
    DataCopyPad(y, a, {2, 4, 0, broken ? 4089 : 2040, 0});
  }
  CASE(scalar_past_a_gm_tensor) {
    // Fault: GM bounds
    x.GetValue(broken ? 1024 : 1023);
  }
  CASE(null_gm_tensor) {
    // Fault: GM bounds
    DataCopy(a, Global<float>(broken ? nullptr : x_address), 8);
  }
  CASE(misaligned_vector_operand) {
    // Fault: alignment
    Add(c, a, b[broken ? 4 : 8], 8);
  }
  CASE(misaligned_copy) {
    // Fault: alignment
    DataCopy(a[broken ? 1 : 8], x, 8);
  }
  CASE(copy_from_within_an_element) {
    // Fault: alignment
    DataCopy(a, Global<float>(x_address + (broken ? 2 : 4)), 8);
  }
  CASE(burst_of_part_of_an_element) {
    // Fault: alignment
    DataCopyPad(y, a, {1, broken ? 6 : 8, 0, 0, 0});
  }
  CASE(misaligned_gather_offset) {
    offsets.SetValue(0, broken ? 2 : 4);
    // Fault: alignment
    Gather(b, a, offsets, 0, 8);
  }
  CASE(misaligned_reduction_result) {
    // Fault: alignment
    WholeReduceMax(b[broken ? 1 : 2], a, 64, 1, 1, 1, 8);
  }
  CASE(misaligned_result_with_an_index) {
    // Fault: alignment
    ReduceMax(b[1], a, a, 64, broken);
  }
  CASE(compare_of_part_of_a_repeat) {
    // Fault: alignment
    Compare(bits, a, b, CMPMODE::LT, broken ? 72 : 64);
  }
  CASE(broadcast_of_ragged_rows) {
    const uint32_t to[] = {4, broken ? 7u : 8u}, from[] = {1, to[1]};
    // Fault: alignment
    Broadcast<float, 2, 0>(b, a, to, from);
  }
  const uint32_t used = offsets.GetPhyAddr(offsets.GetSize());
  CASE(too_much_ub) {
    TBuf<> rest;
    // Fault: UB capacity
    pipe.InitBuffer(rest, 192 * 1024 - used + broken);
  }
  CASE(select_overwrites_the_top_of_ub) {
    Reserve<uint8_t>(pipe, 184 * 1024 - used + broken);
    // Fault: UB capacity
    Select(c, bits, a, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);
  }
  CASE(too_little_scratch) {
    // Fault: UB capacity
    Sin(b, a, As<uint8_t>(c)[broken ? 288 : 256], 8);
  }
  CASE(partial_overlap) {
    // Fault: operand overlap
    Adds(a, a[broken ? 8 : 0], 1.0f, 64);
  }
  CASE(repeat_reads_an_earlier_result) {
    // Fault: operand overlap
    Adds(a[broken ? 64 : 0], a[broken ? 0 : 64], 1.0f, 128);
  }
  CASE(running_total_in_the_first_source) {
    const BinaryRepeatParams strides(1, 1, 1, 0, broken ? 0 : 8, broken ? 8 : 0);
    // Fault: operand overlap
    Add(c, broken ? c : a, broken ? a : c, 64, 4, strides);
  }
  CASE(cast_widens_in_place) {
    // Fault: operand overlap
    Cast(a, As<half>(broken ? a : b), RoundMode::CAST_NONE, 64);
  }
  CASE(cast_narrows_in_place) {
    // Fault: operand overlap
    Cast(As<half>(broken ? a : b), a, RoundMode::CAST_NONE, 64);
  }
  CASE(gather_in_place) {
    // Fault: operand overlap
    Gather(a[broken ? 0 : 8], a, offsets, 0, 8);
  }
  CASE(brcb_in_place) {
    // Fault: operand overlap
    Brcb(a, a[broken ? 56 : 64], 1, {1, 8});
  }
  CASE(copy_within_ub_overlaps) {
    // Fault: operand overlap
    DataCopy(a[broken ? 8 : 16], a, 16);
  }
  CASE(transpose_overlaps_in_part) {
    // Fault: operand overlap
    Transpose(As<half>(a)[broken ? 16 : 0], As<half>(a));
  }
  CASE(sine_in_place) {
    // Fault: operand overlap
    Sin(broken ? a : b, a, 8);
  }
  CASE(too_many_repeats) {
    // Fault: parameter limit
    Duplicate(big, 0.0f, 64, broken ? 256 : 255, 1, 8);
  }
  CASE(mask_too_long) {
    // Fault: parameter limit
    Abs(b, a, broken ? 65 : 64, 1, dense);
  }
  CASE(mask_bits_past_the_last_lane) {
    uint64_t mask[] = {1, broken};
    // Fault: parameter limit
    Abs(b, a, mask, 1, dense);
  }
  CASE(repeat_stride_too_long) {
    // Fault: parameter limit
    Abs(b, big, 64, 2, {1, 1, 8, broken ? 256 : 255});
  }
  CASE(binary_block_stride_too_long) {
    // Fault: parameter limit
    Add(c, a, big, 64, 1, {1, 1, broken ? 256 : 255, 8, 8, 8});
  }
  CASE(destination_block_stride_of_zero) {
    // Fault: parameter limit
    Abs(b, a, 64, 1, {!broken, 0, 8, 8});
  }
  CASE(too_many_bursts) {
    // Fault: parameter limit
    DataCopyPad(a, x, {broken ? 4096 : 4095, 0, 0, 0, 0}, {});
  }
  CASE(gap_too_long) {
    // Fault: parameter limit
    DataCopy(a, x, DataCopyParams(1, 1, broken ? 65536 : 65535, 0));
  }
  CASE(burst_too_long) {
    // Fault: parameter limit
    DataCopyPad(a, x, {0, broken ? 2097152 : 2097148, 0, 0, 0}, {});
  }
  CASE(padding_too_long) {
    // Fault: parameter limit
    DataCopyPad(a, x, {1, 4, 0, 0, 0}, {true, broken ? 9 : 8, 0, 0});
  }
  CASE(pad_value_of_a_64_bit_type) {
    // Fault: parameter limit
    DataCopyPad(As<int64_t>(a), Global<int64_t>(x_address), {1, 8, 0, 0, 0}, {true, 0, 1, broken});
  }
  CASE(gather_count_wraps) {
    // Fault: parameter limit
    Gather(big, a, offsets, 0, broken ? 16384 : 16383);
  }
  CASE(shift_too_far) {
    // Fault: parameter limit
    ShiftRight(As<int32_t>(b), As<int32_t>(a), broken ? 33 : 32, 8);
  }
  CASE(unknown_gather_mask_pattern) {
    // Fault: parameter limit
    GatherMask(b, a, broken ? 8 : 7, false, 0, {1, 1, 8, 0}, kept);
  }
  CASE(angle_too_large) {
    a.SetValue(0, broken ? 65505.0f : 65504.0f);
    // Fault: parameter limit
    Cos(b, a, 8);
  }
  CASE(image_too_large_to_transpose) {
    const TransposeParamsExt shape(0, 1, 8, broken ? 512 : 511, TransposeType::TRANSPOSE_NCHW2NHWC);
    // Fault: parameter limit
    Transpose(b, a, bits, shape);
  }
  CASE(integers_compared_for_order) {
    // Fault: element type
    CompareScalar(bits, As<int32_t>(a), 0, broken ? CMPMODE::LT : CMPMODE::EQ, 64);
  }
  CASE(select_mode_without_its_operand) {
    const auto mode = broken ? SELMODE::VSEL_TENSOR_SCALAR_MODE : SELMODE::VSEL_TENSOR_TENSOR_MODE;
    // Fault: select mode
    Select(c, bits, a, b, mode, 64);
  }
  CASE(mask_argument_in_counter_mode) {
    broken ? SetMaskCount() : SetMaskNorm();
    // Fault: mask mode
    Abs(b, a, 64, 1, dense);
  }
  CASE(int32_to_half_without_a_scale) {
    if (!broken) SetDeqScale(1.0f);
    // Fault: rounding mode
    Cast(As<half>(b), As<int32_t>(a), RoundMode::CAST_NONE, 8);
  }
  CASE(atomic_mode_of_another_type) {
    broken ? SetAtomicAdd<half>() : SetAtomicAdd<float>();
    // Fault: atomic type
    DataCopy(y, a, 8);
    SetAtomicNone();
  }
}
