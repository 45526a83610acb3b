// What a kernel learns from its launch: block, tiling and workspace.
#pragma once

#include "tensor.h"

enum KernelMetaType { KERNEL_TYPE_AIV_ONLY, KERNEL_TYPE_MIX_AIV_1_0, KERNEL_TYPE_AICORE };

#define KERNEL_TASK_TYPE_DEFAULT(type)                                                      \
  static_assert(((type) == KERNEL_TYPE_AICORE) == ::AscendC::Sim::kOn310P<void>,            \
                #type " does not exist on " ASCENDC_SIM_CHIP);                              \
  ::AscendC::Sim::DeclareKernelType(::AscendC::Sim::Site::Here("KERNEL_TASK_TYPE_DEFAULT"), \
                                    (type) == KERNEL_TYPE_MIX_AIV_1_0)

#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)

#define TILING_KEY_IS(key) \
  ::AscendC::Sim::TilingKeyIs(::AscendC::Sim::Site::Here("TILING_KEY_IS"), key)

// CANN's build finds this line wherever it is. Here it must be in scope of GET_TILING_DATA.
#define REGISTER_TILING_DEFAULT(Struct) using AscendcSimTiling = Struct

#define GET_TILING_DATA_WITH_STRUCT(Struct, name, source)                                  \
  Struct name;                                                                             \
  ::AscendC::Sim::LoadTiling(::AscendC::Sim::Site::Here("GET_TILING_DATA"), &name, source, \
                             sizeof(name))
#define GET_TILING_DATA(name, source) GET_TILING_DATA_WITH_STRUCT(AscendcSimTiling, name, source)

#define ASSERT(condition) \
  ((condition) ? void()   \
               : ::AscendC::Sim::FailAssertion(::AscendC::Sim::Site::Here("ASSERT"), #condition))

namespace AscendC {

inline int64_t GetBlockIdx() { return Sim::BlockIndex(); }
inline int64_t GetBlockNum() { return Sim::BlockCount(); }

// The engine has already set the system workspace aside.
inline void SetSysWorkspace(GM_ADDR) {}
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace) { return Sim::UserWorkspace(workspace); }

template <bool isAIVOnly = true, typename T = void>
void SyncAll(ASCENDC_SIM_SITE(SyncAll)) {
  ASCENDC_SIM_NOT_ON_310P("SyncAll without a workspace");
  Sim::SyncAllCores(site);
}

}  // namespace AscendC
