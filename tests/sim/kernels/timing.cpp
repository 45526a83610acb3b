// Small workloads whose modelled times test_timing.py reasons about. `x` holds 2^20 floats.
#include "cases.h"

extern "C" __global__ __aicore__ void cases(GM_ADDR x_address, GM_ADDR number_address) {
  const int32_t number = Global<int32_t>(number_address).GetValue(0);
  const auto x = Global<float>(x_address);
  constexpr int32_t kTile = 4096;
  TPipe pipe;
  const auto a = Reserve<float>(pipe, 4 * kTile);  // A whole bank row, so that b is in the next.
  const auto b = Reserve<float>(pipe, 2 * kTile);

  CASE(gather) {
    Duplicate(As<uint32_t>(a), 0u, kTile);
    Gather(b, a, As<uint32_t>(a), 0, number);
  }
  CASE(strided_source) Abs(b, a, 64, 100, {1, number, 8, 0});
  CASE(scalar_arithmetic) {
    float value = a.GetValue(0);
    for (int32_t i = 0; i < number; ++i) value = value * value + 1;
    a.SetValue(0, value);
  }
  CASE(pipeline) {
    TQue<TPosition::VECIN, 1> in;
    pipe.InitBuffer(in, number, kTile * sizeof(float));
    for (int32_t tile = 0; tile < 100; ++tile) {
      auto loaded = in.AllocTensor<float>();
      DataCopy(loaded, x[tile * kTile], kTile);
      in.EnQue(loaded);
      loaded = in.DeQue<float>();
      for (int32_t pass = 0; pass < 8; ++pass) Abs(a, loaded, kTile);
      in.FreeTensor(loaded);
    }
  }
  CASE(read_again) {
    for (int32_t pass = 0; pass < number; ++pass) {
      DataCopy(a, x[GetBlockIdx() * 4 * kTile], 4 * kTile);
      PipeBarrier<PIPE_MTE2>();
    }
  }
  CASE(add_across_two_lines) {
    SetAtomicAdd<float>();
    for (int32_t i = 0; i < 100; ++i) DataCopy(x[GetBlockIdx() * number + 120], a, 16);
    SetAtomicNone();
  }
  CASE(take_turns) {
    for (int32_t turn = 0; turn < GetBlockNum(); ++turn) {
      for (int32_t pass = 0; turn == GetBlockIdx() && pass < 1000; ++pass) Abs(b, a, kTile);
      if (number) SyncAll();
    }
  }
}
