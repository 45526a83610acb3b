// TaoBatchSum: sums `batch` rows of `length` floats. Both tensors come as bytes, and an
// Element names the dtype of each. With a batch of 0, `terms` is not read.
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/common/streaming.h"
#include "op_kernel/core/batch_sum_tiling.h"

namespace {

using tao::BytesOf;
using tao::Element;

enum Attribute { kBatch, kLength, kTermElement, kSumElement };

BatchSumTiling TilingOf(const gert::RuntimeAttrs& attributes) {
  return {*attributes.GetInt(kBatch), *attributes.GetInt(kLength),
          static_cast<Element>(*attributes.GetInt(kTermElement)),
          static_cast<Element>(*attributes.GetInt(kSumElement))};
}

ge::graphStatus InferShape(gert::InferShapeContext* context) {
  const BatchSumTiling tiling = TilingOf(*context->GetAttrs());
  *context->GetOutputShape(0) = gert::Shape({tiling.length * BytesOf(tiling.sum)});
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const BatchSumTiling tiling = TilingOf(*context->GetAttrs());
  const int64_t term_bytes = tiling.batch * tiling.length * BytesOf(tiling.term);
  if (tiling.batch < 0 || tiling.length <= 0 ||
      context->GetInputShape(0)->GetStorageShape().GetShapeSize() < term_bytes) {
    return ge::GRAPH_FAILED;
  }
  const int64_t sum_bytes = tiling.length * BytesOf(tiling.sum);
  const int32_t cores = tao::CoresToStream(term_bytes + sum_bytes, tao::PlatformOf(context));
  return tao::SetPlan(context, tiling,
                      tao::Smaller(tao::CeilDiv(sum_bytes, tao::kGmLineBytes), cores));
}

}  // namespace

namespace ops {

class TaoBatchSum : public OpDef {
 public:
  explicit TaoBatchSum(const char* name) : OpDef(name) {
    tao::DeclareTensor(Input("terms"), {ge::DT_UINT8});
    tao::DeclareTensor(Output("sum"), {ge::DT_UINT8});
    Attr("batch").Int();
    Attr("length").Int();
    Attr("term_element").Int();
    Attr("sum_element").Int();
    SetInferShape(InferShape).SetInferDataType(tao::DtypeOfInput<0>);
    tao::DeclareKernel(*this, Tile, kBatchSumNeeds);
  }
};

OP_ADD(TaoBatchSum);

}  // namespace ops
