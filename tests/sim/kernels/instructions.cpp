// One instruction at a time, for test_instructions.py and test_casts.py. UB starts with copies of
// the first three arguments, and `z` goes back at the end. `numbers` holds each case's parameters.
#include "cases.h"

constexpr uint32_t kBytes = 16384;

template <typename To, typename From>
void CastIfItExists(const LocalTensor<uint8_t>& z, const LocalTensor<uint8_t>& x,
                    const int32_t* n) {
  if constexpr (Sim::kCastExists<To, From>) {
    Cast(As<To>(z), As<From>(x), RoundMode(n[1]), n[2]);
  } else {
    ASSERT(!"no such cast");
  }
}

// Calls `function` with a value of the type at this position in conftest.py's TYPES.
template <typename Function>
void WithType(int32_t position, Function function) {
  const auto pick = [&](auto... values) { ((position-- == 0 ? function(values) : void()), ...); };
  pick(int8_t{}, uint8_t{}, int16_t{}, uint16_t{}, half{}, bfloat16_t{}, int32_t{}, uint32_t{},
       float{}, int64_t{});
}

template <typename T>
void Typed(const LocalTensor<T>& x, const LocalTensor<T>& y, const LocalTensor<T>& z,
           const int32_t* n, GM_ADDR gm) {
  const auto scratch = Reserve<uint8_t>(*GetTPipePtr(), 2 * kBytes);
  const T scalar = y.GetValue(0);
  const BinaryRepeatParams strides(n[2], n[3], n[4], n[5], n[6], n[7]);
  uint64_t bits[] = {As<uint64_t>(y).GetValue(0), sizeof(T) == 2 ? As<uint64_t>(y).GetValue(1) : 0};
  uint64_t kept = 0;

  CASE(copy_in) DataCopy(z, Global<T>(gm), DataCopyParams(n[0], n[1], n[2], n[3]));
  CASE(copy_in_counted) DataCopy(z, Global<T>(gm), n[0]);
  CASE(copy_in_padded)
  DataCopyPad(z, Global<T>(gm), {n[0], n[1], n[2], n[3], 0}, {true, n[4], n[5], scalar});
  CASE(copy_out_padded) DataCopyPad(Global<T>(gm), y, {n[0], n[1], n[2], n[3], 0});
  CASE(copy_within) DataCopy(z, x, DataCopyParams(n[0], n[1], n[2], n[3]));
  if constexpr (Sim::kIsArithmetic<T> || Sim::kIsOneOf<T, int8_t, bfloat16_t>) {
    CASE(atomic_add) {
      SetAtomicAdd<T>();
      DataCopy(Global<T>(gm), y, n[0]);
      SetAtomicNone();
    }
  }
  if constexpr (Sim::kIsArithmetic<T>) {
    CASE(add) Add(z, x, y, n[0]);
    CASE(sub) Sub(z, x, y, n[0]);
    CASE(mul) Mul(z, x, y, n[0]);
    CASE(max) Max(z, x, y, n[0]);
    CASE(min) Min(z, x, y, n[0]);
    CASE(adds) Adds(z, x, scalar, n[0]);
    CASE(muls) Muls(z, x, scalar, n[0]);
    CASE(maxs) Maxs(z, x, scalar, n[0]);
    CASE(mins) Mins(z, x, scalar, n[0]);
    CASE(add_repeated) Add(z, x, y, n[0], n[1], strides);
    CASE(adds_masked) Adds(z, x, T(1), bits, n[0], {});
    CASE(add_running_total) Add(z, x, z, n[0], n[1], {1, 1, 1, 0, 8, 0});
    CASE(add_under_a_counter) {
      SetMaskCount();
      SetVectorMask<T, MaskMode::COUNTER>(n[0]);
      Add<T, false>(z, x, y, MASK_PLACEHOLDER, 1, {});
      SetMaskNorm();
    }
    CASE(indices) CreateVecIndex(z, scalar, n[0]);
  }
  if constexpr (Sim::kIsFloating<T>) {
    CASE(div) Div(z, x, y, n[0]);
    CASE(abs) Abs(z, x, n[0]);
    CASE(sqrt) Sqrt(z, x, n[0]);
    CASE(exp) Exp(z, x, n[0]);
    CASE(ln) Ln(z, x, n[0]);
    CASE(relu) Relu(z, x, n[0]);
    CASE(reciprocal) Reciprocal(z, x, n[0]);
    CASE(rsqrt) Rsqrt(z, x, n[0]);
    CASE(sin) Sin(z, x, n[0]);
    CASE(cos) Cos(z, x, scratch, n[0]);
    CASE(axpy) Axpy(z, x, scalar, n[0]);
    CASE(mul_add_dst) MulAddDst(z, x, y, n[0]);
    CASE(fused_mul_add) FusedMulAdd(z, x, y, n[0]);
    CASE(compare) Compare(As<uint8_t>(z), x, y, CMPMODE(n[1]), n[0]);
    CASE(compare_scalar) CompareScalar(As<uint8_t>(z), x, scalar, CMPMODE(n[1]), n[0]);
    CASE(select) Select(z, As<uint8_t>(y), x, z, SELMODE(n[1]), n[0]);
    CASE(select_scalar) Select(z, As<uint8_t>(y), x, T(7), SELMODE::VSEL_TENSOR_SCALAR_MODE, n[0]);
    CASE(pair_sum) PairReduceSum(z, x, n[1], n[0], 1, 1, 8);
    CASE(block_max) BlockReduceMax(z, x, n[1], n[0], 1, 1, 8);
    CASE(whole_sum) WholeReduceSum(z, x, n[0], n[1], 1, 1, 8);
    CASE(whole_min) WholeReduceMin(z, x, n[0], n[1], 1, 1, 8, ReduceOrder(n[2]));
    CASE(sum) ReduceSum(z, x, As<T>(scratch), n[0]);
    CASE(argmax) ReduceMax(z, x, As<T>(scratch), n[0], true);
  }
  if constexpr (Sim::kIsLogical<T>) {
    CASE(and) And(z, x, y, n[0]);
    CASE(or) Or(z, x, y, n[0]);
    CASE(not) Not(z, x, n[0]);
    CASE(transpose) Transpose(z, x);
  }
  if constexpr (Sim::kIsShiftable<T>) {
    CASE(shift_left) ShiftLeft(z, x, T(n[1]), n[0]);
    CASE(shift_right) ShiftRight(z, x, T(n[1]), n[0]);
  }
  if constexpr (Sim::kIs16Or32Bit<T>) {
    using Pattern = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
    CASE(duplicate) Duplicate(z, scalar, n[0]);
    CASE(copy_lanes) Copy(z, x, n[0], n[1], {1, 0, 8, 1});
    CASE(brcb) Brcb(z, x, n[0], {n[1], n[2]});
    CASE(gather) Gather(z, x, As<uint32_t>(y), n[1], n[0]);
    CASE(gather_repeated) Gather(z, x, As<uint32_t>(y), 0, n[0], n[1], n[2]);
    CASE(gather_blocks) Gatherb(As<Pattern>(z), As<Pattern>(x), As<uint32_t>(y), n[0], {1, 8});
    CASE(gather_mask_built_in) GatherMask(z, x, n[0], false, 0, {1, n[1], 8, 0}, kept);
    CASE(gather_mask) GatherMask(z, x, As<Pattern>(y), true, n[0], {1, n[1], n[2], n[3]}, kept);
    if (kept > 0) As<uint64_t>(z).SetValue(kBytes / sizeof(kept) - 1, kept);
  }
  if constexpr (Sim::kTransposes<T>) {
    CASE(transpose_blocks) {
      constexpr uint32_t kPerBlock = ONE_BLK_SIZE / sizeof(T);
      LocalTensor<T> from[16], to[16];
      for (int row = 0; row < 16; ++row)
        from[row] = x[row * kPerBlock], to[row] = z[row * kPerBlock];
      TransDataTo5HD(to, from, {n[0] != 0, n[1] != 0, n[2], n[3], n[3]});
    }
    CASE(transpose_image) Transpose(z, x, scratch, {n[0], n[1], 1, n[2], TransposeType(n[3])});
  }
  if constexpr (Sim::kIsOneOf<T, uint8_t, half, float>) {
    const uint32_t to[] = {uint32_t(n[0]), uint32_t(n[1])}, row[] = {1, to[1]},
                   column[] = {to[0], 1};
    CASE(broadcast_row) Broadcast<T, 2, 0>(z, x, to, row);
    CASE(broadcast_column) Broadcast<T, 2, 1>(z, x, to, column);
  }
}

struct Numbers {
  int32_t type;
  int32_t n[8];
};

extern "C" __global__ __aicore__ void cases(GM_ADDR x_gm, GM_ADDR y_gm, GM_ADDR z_gm,
                                            GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(Numbers);
  GET_TILING_DATA(numbers, tiling);
  TPipe pipe;
  const auto x = Reserve<uint8_t>(pipe, kBytes);
  const auto y = Reserve<uint8_t>(pipe, kBytes);
  const auto z = Reserve<uint8_t>(pipe, kBytes);
  DataCopy(x, Global<uint8_t>(x_gm), kBytes);
  DataCopy(y, Global<uint8_t>(y_gm), kBytes);
  DataCopy(z, Global<uint8_t>(z_gm), kBytes);
  PipeBarrier<PIPE_ALL>();
  WithType(numbers.type, [&](auto value) {
    using T = decltype(value);
    Typed(As<T>(x), As<T>(y), As<T>(z), numbers.n, x_gm);
    CASE(cast) {
      SetDeqScale(0.5f);
      WithType(numbers.n[0], [&](auto to) { CastIfItExists<decltype(to), T>(z, x, numbers.n); });
    }
  });
  CASE(fresh_ub) DataCopy(z, Reserve<uint8_t>(pipe, kBytes), kBytes);
  PipeBarrier<PIPE_ALL>();
  DataCopy(Global<uint8_t>(z_gm), z, kBytes);
}
