// What differs between chips, for test_chips.py. x holds 1024 floats, and `number` sets up the
// case.
#include "cases.h"

extern "C" __global__ __aicore__ void cases(GM_ADDR x_address, GM_ADDR number_address) {
  const int32_t number = Global<int32_t>(number_address).GetValue(0);
  const auto x = Global<float>(x_address);
  TPipe pipe;
  const auto a = Reserve<float>(pipe, 1024);
  const auto b = Reserve<float>(pipe, 1024);
  DataCopy(a, x, 1024);
  DataCopy(b, x, 1024);
  PipeBarrier<PIPE_ALL>();

  CASE(reserve_kib) Reserve<uint8_t>(pipe, (number - 8) * 1024);
  CASE(count) Abs(b, a, number);
  CASE(narrow_to_bytes) Cast(As<uint8_t>(b), As<half>(a), RoundMode(number), 64);
  CASE(unequal) { Compare(As<uint8_t>(b), a, a, CMPMODE::NE, number, 1, {}); }
  CASE(divide) Div(b, a, a[64], 64);
  CASE(gather_halves) {
    const auto table = Reserve<half>(pipe, 70000);
    Duplicate(As<int32_t>(a), number, 16);
    Gather(As<half>(b), table, As<uint32_t>(a), 0, 16);
  }
  CASE(keep_all_lanes) {
    uint64_t kept;
    GatherMask(b, a, number, false, 0, {1, 1, 8, 0}, kept);
  }
  CASE(slices) {
    const SliceInfo from[] = {{3, 10, 0, 1, 100}, {1, 5, 1, 1, 10}};
    const SliceInfo to[] = {{0, 7, 0, 1, 8}, {0, 2, 0, 1, 3}};
    DataCopy(b, x, to, from, 2);
  }
#if __NPU_ARCH__ != 2002
  CASE(gap_after_a_lone_burst) {
    DataCopyPad(b, x, DataCopyExtParams(1, 4, 0, number, 0), DataCopyPadExtParams<float>());
  }
#endif
#if __NPU_ARCH__ != 2201
  CASE(scatter) {
    const auto offsets = Reserve<uint32_t>(pipe, 8);
    for (int32_t i = 0; i < 8; ++i) offsets.SetValue(i, (7 - i) * number);
    Scatter(b, a, offsets, 32, 8);
  }
#endif
  PipeBarrier<PIPE_ALL>();
  DataCopy(x, b, 1024);
}
