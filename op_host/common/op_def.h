// What every op's definition and tiling function have in common.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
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

using TilingFunction = ge::graphStatus (*)(gert::TilingContext*);

// Declares the op for the chips that meet its needs. Each of them builds all of its dtypes.
inline void DeclareKernel(ops::OpDef& op, TilingFunction tiling, Needs needs) {
  op.AICore().SetTiling(tiling);
  for (const Chip& chip : kChips) {
    if (Meets(chip, needs)) op.AICore().AddConfig(chip.soc);
  }
}

struct NamedTensor {
  const char* name;
  std::vector<ge::DataType> dtypes;
  ops::Option presence = ops::REQUIRED;
};

// Declares these tensors on an op or on one chip's config, without the builds that the chip lacks.
template <typename Definition>
void DeclareTensors(Definition& definition, const std::vector<NamedTensor>& inputs,
                    const std::vector<NamedTensor>& outputs, const Chip& chip) {
  const auto can_build = [&](size_t column) {
    const auto needs_bfloat16 = [&](const NamedTensor& tensor) {
      return tensor.dtypes[column] == ge::DT_BF16;
    };
    return chip.has_bfloat16 || (std::none_of(inputs.begin(), inputs.end(), needs_bfloat16) &&
                                 std::none_of(outputs.begin(), outputs.end(), needs_bfloat16));
  };
  const auto declare = [&](ops::OpParamDef& declared, const NamedTensor& tensor) {
    std::vector<ge::DataType> dtypes;
    for (size_t column = 0; column < tensor.dtypes.size(); ++column) {
      if (can_build(column)) dtypes.push_back(tensor.dtypes[column]);
    }
    DeclareTensor(declared, dtypes, tensor.presence);
  };
  for (const NamedTensor& tensor : inputs) declare(definition.Input(tensor.name), tensor);
  for (const NamedTensor& tensor : outputs) declare(definition.Output(tensor.name), tensor);
}

// Declares the tensors too, for an op with builds in bfloat16, which not every chip has.
inline void DeclareKernel(ops::OpDef& op, TilingFunction tiling, Needs needs,
                          const std::vector<NamedTensor>& inputs,
                          const std::vector<NamedTensor>& outputs) {
  DeclareTensors(op, inputs, outputs, kAtlasA2);
  op.AICore().SetTiling(tiling);
  for (const Chip& chip : kChips) {
    if (!Meets(chip, needs)) continue;
    if (chip.has_bfloat16) {
      op.AICore().AddConfig(chip.soc);
      continue;
    }
    ops::OpAICoreConfig config;
    DeclareTensors(config, inputs, outputs, chip);
    // What AddConfig sets when it is given no config.
    config.DynamicCompileStaticFlag(true)
        .DynamicFormatFlag(true)
        .DynamicRankSupportFlag(true)
        .DynamicShapeSupportFlag(true)
        .NeedCheckSupportFlag(false)
        .PrecisionReduceFlag(true);
    op.AICore().AddConfig(chip.soc, config);
  }
}

inline Platform PlatformOf(gert::TilingContext* context) {
  const platform_ascendc::PlatformAscendC reported(context->GetPlatformInfo());
  const auto version = static_cast<int32_t>(reported.GetSocVersion());
  const Chip* chip = std::find_if(std::begin(kChips), std::end(kChips),
                                  [&](const Chip& each) { return each.soc_version == version; });
  // Only declared chips are tiled. Should CANN renumber one, A2's plans fit in its UB.
  Platform platform = PlatformOf(chip == std::end(kChips) ? kAtlasA2 : *chip);
  // Models of one chip differ in this, and a stream can carry a lower limit.
  platform.core_count = static_cast<int32_t>(reported.GetCoreNumAiv());
  return platform;
}

// Hands a plan to CANN; a tiling function returns the result.
//
// A TAO_BARRIER_KERNEL passes `workspace_bytes` even if they are 0: what it may use of its
// workspace argument. CANN requires its own workspace in front of that. Cores that can wait for
// each other are then started together, or else kernels on two streams could each hold cores the
// other needs.
template <typename Tiling>
ge::graphStatus SetPlan(gert::TilingContext* context, const Tiling& tiling, int64_t used_cores,
                        uint64_t tiling_key = 0, std::optional<uint64_t> workspace_bytes = {}) {
  Tiling* data = context->GetTilingData<Tiling>();
  size_t* workspace = context->GetWorkspaceSizes(1);
  if (data == nullptr || workspace == nullptr) return ge::GRAPH_FAILED;
  *data = tiling;
  const platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo());
  const bool has_barrier = workspace_bytes && PlatformOf(context).chip.has_sync_all;
  const uint64_t own_bytes = workspace_bytes.value_or(0);
  *workspace = has_barrier || own_bytes > 0 ? chip.GetLibApiWorkSpaceSize() + own_bytes : 0;
  constexpr uint32_t kStartTogether = 1;
  if (has_barrier && context->SetScheduleMode(kStartTogether) != ge::GRAPH_SUCCESS) {
    return ge::GRAPH_FAILED;
  }
  if (context->SetTilingKey(tiling_key) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
  return context->SetBlockDim(static_cast<uint32_t>(used_cores));
}

}  // namespace tao
