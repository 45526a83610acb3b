// Kernels that leave to the compiler what ours must order by hand. As in broken_ordering.cpp, each
// is mended unless `broken`.
#include "cases.h"

__aicore__ inline void TransposeBytes(const LocalTensor<float>& dst, const LocalTensor<float>& src,
                                      bool high_half, ASCENDC_SIM_SITE(TransDataTo5HD)) {
  uint64_t to[16], from[16];
  for (int32_t row = 0; row < 16; ++row) {
    to[row] = dst.GetPhyAddr(8 * row);
    from[row] = src.GetPhyAddr(8 * row);
  }
  TransDataTo5HD<uint8_t>(to, from, {high_half, false, 1, 0, 0}, site);
}

extern "C" __global__ __aicore__ void cases(GM_ADDR x_address, GM_ADDR y_address,
                                            GM_ADDR broken_address) {
  const bool broken = Global<int32_t>(broken_address).GetValue(0);
  const auto x = Global<float>(x_address);
  const auto y = Global<float>(y_address)[128 * GetBlockIdx()];
  TPipe pipe;
  const auto a = Reserve<float>(pipe, 128);
  const auto b = Reserve<float>(pipe, 128);

  CASE(halves_of_a_byte_transposition) {
    TransposeBytes(b, a, false);
    if (!broken) PipeBarrier<PIPE_V>();
    // Fault: missing barrier
    TransposeBytes(b, a, true);
  }
  CASE(transposing_a_fresh_result) {
    Abs(a, a, 128);
    if (!broken) PipeBarrier<PIPE_V>();
    // Fault: missing barrier
    TransposeBytes(b, a, false);
  }
  CASE(computing_on_a_fresh_transposition) {
    TransposeBytes(b, a, false);
    if (!broken) PipeBarrier<PIPE_V>();
    // Fault: missing barrier
    Abs(b, b, 128);
  }
  CASE(flag_to_the_scalar_pipe_held_across_vector_work) {
    SetFlag<HardEvent::V_S>(EVENT_ID0);
    if (!broken) WaitFlag<HardEvent::V_S>(EVENT_ID0);
    // Fault: scalar flag held
    Abs(a, a, 128);
    if (broken) WaitFlag<HardEvent::V_S>(EVENT_ID0);
  }
  CASE(flag_from_the_scalar_pipe_held_across_a_scalar_store) {
    SetFlag<HardEvent::S_V>(EVENT_ID0);
    if (!broken) WaitFlag<HardEvent::S_V>(EVENT_ID0);
    // Fault: scalar flag held
    a.SetValue(0, 1);
    if (broken) WaitFlag<HardEvent::S_V>(EVENT_ID0);
  }
  CASE(scalar_read_of_a_load) {
    DataCopy(a, x, 8);
    if (!broken) Order<HardEvent::MTE2_S>();
    // Fault: missing event
    a.GetValue(0);
  }
  CASE(scalar_write_under_a_store) {
    DataCopy(y, a, 8);
    if (!broken) Order<HardEvent::MTE3_S>();
    // Fault: missing event
    a.SetValue(0, 1);
  }
  CASE(store_of_a_scalar_write) {
    a.SetValue(0, 1);
    if (!broken) Order<HardEvent::S_MTE3>();
    // Fault: missing event
    DataCopy(y, a, 8);
  }
}
