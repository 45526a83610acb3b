// What CANN tells a tiling function about an Atlas A2.
#pragma once

#include <cstdint>

namespace fe {

struct PlatFormInfos {
  uint32_t vector_cores;
};

}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType { UB };

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* platform) : platform_(platform) {}

  uint32_t GetCoreNumAiv() const { return platform_->vector_cores; }
  uint32_t GetLibApiWorkSpaceSize() const { return 16 * 1024 * 1024; }
  // CANN keeps back 256 bytes of the 192 KiB.
  void GetCoreMemSize(const CoreMemType&, uint64_t& bytes) const { bytes = 192 * 1024 - 256; }

 private:
  fe::PlatFormInfos* platform_;
};

}  // namespace platform_ascendc
