// TaoColour: `colour` gets the bytes of `words`, as many as `like` has. That input is not read.
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_kernel/background_replace/colour_tiling.h"

namespace {

ge::graphStatus Tile(gert::TilingContext* context) {
  const auto& words = *context->GetAttrs()->GetListInt(0);
  const int64_t bytes = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  const int64_t count = words.GetSize();
  if (bytes < 1 || count != tao::CeilDiv(bytes, sizeof(uint64_t)) || count > kColourWords) {
    return ge::GRAPH_FAILED;
  }
  ColourTiling tiling{{}, static_cast<int32_t>(bytes)};
  std::copy_n(words.GetData(), count, tiling.words);
  return tao::SetPlan(context, tiling, /*used_cores=*/1);
}

}  // namespace

namespace ops {

class TaoColour : public OpDef {
 public:
  explicit TaoColour(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> bytes{ge::DT_UINT8};
    tao::DeclareKernel(*this, Tile, kColourNeeds, {{"like", bytes}}, {{"colour", bytes}});
    Attr("words").ListInt();
    SetInferShape(tao::ShapeOfInput<0>).SetInferDataType(tao::DtypeOfInput<0>);
  }
};

OP_ADD(TaoColour);

}  // namespace ops
