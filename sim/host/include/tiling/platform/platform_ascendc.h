// What CANN tells a tiling function about the chip.
#pragma once

#include <cstdint>
#include <string_view>

#include "sim/ascendc/chips.h"

namespace fe {

struct PlatFormInfos {
  uint32_t vector_cores;
};

}  // namespace fe

namespace platform_ascendc {

// CANN has given the 950 two names, and its older releases have none.
enum class SocVersion { ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950 };

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* platform) : platform_(platform) {}

  uint32_t GetCoreNumAiv() const { return platform_->vector_cores; }
  uint32_t GetLibApiWorkSpaceSize() const { return sim::ChosenChip().library_workspace_bytes; }
  SocVersion GetSocVersion() const {
    const std::string_view soc = sim::ChosenChip().soc;
    return soc == "ascend910b"   ? SocVersion::ASCEND910B
           : soc == "ascend310p" ? SocVersion::ASCEND310P
           : soc == "ascend950"  ? SocVersion::ASCEND950
                                 : SocVersion::ASCEND910;
  }

 private:
  fe::PlatFormInfos* platform_;
};

}  // namespace platform_ascendc
