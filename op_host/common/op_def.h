// What every op's definition and tiling function have in common.
#pragma once

#include <cstdint>
#include <vector>

#include "op_host/common/platform.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace tao {

// Declares a contiguous tensor. An op's lists are read by column: entry i of each of them together
// makes one build of the kernel.
inline void DeclareTensor(ops::OpParamDef& tensor, const std::vector<ge::DataType>& dtypes,
                          ops::Option presence = ops::REQUIRED) {
  const std::vector<ge::Format> formats(dtypes.size(), ge::FORMAT_ND);
  tensor.ParamType(presence).DataType(dtypes).Format(formats).UnknownShapeFormat(formats);
}

// Declares the op for Atlas A2 and A3, which have the same cores.
inline void DeclareKernel(ops::OpDef& op, ge::graphStatus (*tiling)(gert::TilingContext*)) {
  op.AICore().SetTiling(tiling).AddConfig("ascend910b").AddConfig("ascend910_93");
}

inline Platform PlatformOf(gert::TilingContext* context) {
  // Select and other calls overwrite the last 8 KiB of UB. The platform's figure includes them, but
  // is itself 256 bytes short of the whole, hence the rounding.
  constexpr uint64_t kScratchBytes = 8 * 1024;
  const platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo());
  uint64_t reported_bytes = 0;
  chip.GetCoreMemSize(platform_ascendc::CoreMemType::UB, reported_bytes);
  const uint64_t whole_bytes = (reported_bytes + kScratchBytes - 1) / kScratchBytes * kScratchBytes;
  return {static_cast<int32_t>(chip.GetCoreNumAiv()),
          static_cast<int32_t>(whole_bytes - kScratchBytes)};
}

// Hands a plan to CANN; a tiling function returns the result. `workspace_bytes` is what the kernel
// may use of its workspace argument. Cores that share one also wait for each other in SyncAll, so
// they are started together: otherwise kernels on two streams could each hold cores the other
// needs.
template <typename Tiling>
ge::graphStatus SetPlan(gert::TilingContext* context, const Tiling& tiling, int64_t block_count,
                        uint64_t tiling_key = 0, uint64_t workspace_bytes = 0) {
  Tiling* data = context->GetTilingData<Tiling>();
  size_t* workspace = context->GetWorkspaceSizes(1);
  if (data == nullptr || workspace == nullptr) return ge::GRAPH_FAILED;
  *data = tiling;
  const platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo());
  *workspace = workspace_bytes == 0 ? 0 : chip.GetLibApiWorkSpaceSize() + workspace_bytes;
  constexpr uint32_t kStartTogether = 1;
  if (workspace_bytes > 0 && context->SetScheduleMode(kStartTogether) != ge::GRAPH_SUCCESS) {
    return ge::GRAPH_FAILED;
  }
  if (context->SetTilingKey(tiling_key) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
  return context->SetBlockDim(static_cast<uint32_t>(block_count));
}

}  // namespace tao
