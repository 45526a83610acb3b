// LocalTensor and GlobalTensor: typed addresses in UB and GM.
#pragma once

#include "engine_calls.h"

#define ASCENDC_SIM_CHECK_TYPES(Name, accepts) \
  static_assert(accepts, #Name " does not take this element type on " ASCENDC_SIM_CHIP)
#define ASCENDC_SIM_NOT_ON_310P(what) \
  static_assert(!Sim::kOn310P<T>, what " does not exist on " ASCENDC_SIM_CHIP)

namespace AscendC {

template <typename T>
class LocalTensor {
  static_assert(!Sim::kOn310P<T> || !std::is_same_v<T, bfloat16_t>,
                "bfloat16 does not exist on " ASCENDC_SIM_CHIP);

 public:
  using PrimType = T;

  LocalTensor() = default;
  LocalTensor(TPosition, uint32_t address, uint32_t count)
      : LocalTensor({address, address, static_cast<uint32_t>(address + count * sizeof(T)),
                     Sim::Local::kStatic},
                    count * sizeof(T)) {}
  LocalTensor(const Sim::Local& local, uint32_t bytes)
      : local_(local), end_(local.address + bytes) {}

  LocalTensor operator[](uint32_t offset) const {
    LocalTensor part = *this;
    part.local_.address += offset * sizeof(T);
    return part;
  }

  template <typename U>
  LocalTensor<U> ReinterpretCast() const {
    return {local_, end_ - local_.address};
  }

  T GetValue(uint32_t index, ASCENDC_SIM_SITE(GetValue)) const {
    T value;
    __builtin_memcpy(&value, Sim::AccessLocal(site, local_, index, sizeof(T), false), sizeof(T));
    return value;
  }

  template <typename U>
  void SetValue(uint32_t index, U value, ASCENDC_SIM_SITE(SetValue)) const {
    const T element = static_cast<T>(value);
    __builtin_memcpy(Sim::AccessLocal(site, local_, index, sizeof(T), true), &element, sizeof(T));
  }

  // As on the chip, this is an offset into UB and not a host pointer.
  uint64_t GetPhyAddr(uint32_t offset = 0) const { return local_.address + offset * sizeof(T); }
  uint32_t GetSize() const { return (end_ - local_.address) / sizeof(T); }
  void SetSize(uint32_t count) { end_ = local_.address + count * sizeof(T); }

  const Sim::Local& SimLocal() const { return local_; }
  Sim::Operand SimOperand(int64_t block_stride = DEFAULT_BLK_STRIDE,
                          int64_t repeat_stride = DEFAULT_REPEAT_STRIDE) const {
    return {local_, Sim::kTypeOf<T>, block_stride, repeat_stride};
  }

 private:
  Sim::Local local_;
  uint32_t end_ = 0;
};

template <typename T>
class GlobalTensor {
 public:
  using PrimType = T;

  // The chip ignores `count`, so accesses are checked against the kernel's argument instead.
  void SetGlobalBuffer(T* address, uint64_t count = 0) {
    global_.address = (uint8_t*)address;
    global_.region = Sim::RegionOf(address);
    end_ = global_.address + count * sizeof(T);
  }

  GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor part = *this;
    part.global_.address += offset * sizeof(T);
    return part;
  }

  T GetValue(uint64_t index, ASCENDC_SIM_SITE(GetValue)) const {
    T value;
    Sim::LoadGlobal(site, (*this)[index].global_, sizeof(T), &value);
    return value;
  }

  void SetValue(uint64_t index, T value, ASCENDC_SIM_SITE(SetValue)) {
    Sim::StoreGlobal(site, (*this)[index].global_, sizeof(T), &value);
  }

  const T* GetPhyAddr() const { return reinterpret_cast<T*>(global_.address); }
  T* GetPhyAddr(uint64_t offset) const { return reinterpret_cast<T*>(global_.address) + offset; }
  uint64_t GetSize() const { return (end_ - global_.address) / sizeof(T); }
  void SetL2CacheHint(CacheMode mode) { global_.bypass_l2 = mode == CacheMode::CACHE_MODE_DISABLE; }

  const Sim::Global& SimGlobal() const { return global_; }

 private:
  Sim::Global global_;
  uint8_t* end_ = nullptr;
};

}  // namespace AscendC
