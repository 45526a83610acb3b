// What an op's tiling and inference functions are given. Each context is a view of one sim::OpCall.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "exe_graph/runtime/shape.h"
#include "graph/types.h"
#include "tiling/platform/platform_ascendc.h"

namespace gert {

template <typename T>
struct TypedContinuousVector {
  size_t GetSize() const { return values.size(); }
  const T* GetData() const { return values.data(); }

  std::vector<T> values;
};
using ContinuousVector = TypedContinuousVector<int64_t>;

struct RuntimeAttrs {
  // CANN would reinterpret the bytes of another type; this throws.
  template <typename T>
  const T* GetAttrPointer(size_t index) const {
    return index < values.size() ? &std::get<T>(values[index]) : nullptr;
  }
  const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
  const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
  const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
  const TypedContinuousVector<int64_t>* GetListInt(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
  }

  std::vector<std::variant<bool, int64_t, float, TypedContinuousVector<int64_t>>> values;
};

struct CompileTimeTensorDesc {
  ge::DataType GetDataType() const { return dtype; }

  ge::DataType dtype = ge::DT_UNDEFINED;
  StorageShape shape;
};

}  // namespace gert

namespace sim {

// Everything that the host side of an op may read or decide.
struct OpCall {
  // Both follow the OpDef, with nothing in the place of an absent optional.
  std::vector<std::optional<gert::CompileTimeTensorDesc>> inputs;
  std::vector<std::optional<gert::CompileTimeTensorDesc>> outputs;
  gert::RuntimeAttrs attributes;
  fe::PlatFormInfos platform;

  std::vector<uint8_t> tiling_data;
  std::vector<size_t> workspace_sizes;
  uint64_t tiling_key = 0;
  uint32_t block_dim = 0;
};

// Like the simulated device memory, whatever an op has yet to write holds this.
constexpr uint8_t kUnwrittenByte = 0xCD;

}  // namespace sim

namespace gert {

class ExtendedKernelContext {
 public:
  explicit ExtendedKernelContext(sim::OpCall& call) : call_(call) {}

  // This index counts only the inputs that are present.
  const CompileTimeTensorDesc* GetInputDesc(size_t index) const {
    for (const auto& input : call_.inputs) {
      if (input && index-- == 0) return &*input;
    }
    return nullptr;
  }
  const CompileTimeTensorDesc* GetOptionalInputDesc(size_t index) const {
    return Find(call_.inputs, index);
  }
  const CompileTimeTensorDesc* GetOutputDesc(size_t index) const {
    return Find(call_.outputs, index);
  }
  const RuntimeAttrs* GetAttrs() const { return &call_.attributes; }

 protected:
  static CompileTimeTensorDesc* Find(std::vector<std::optional<CompileTimeTensorDesc>>& tensors,
                                     size_t index) {
    return index < tensors.size() && tensors[index] ? &*tensors[index] : nullptr;
  }

  sim::OpCall& call_;
};

class TilingContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  const StorageShape* GetInputShape(size_t index) const { return ShapeOf(GetInputDesc(index)); }
  const StorageShape* GetOptionalInputShape(size_t index) const {
    return ShapeOf(GetOptionalInputDesc(index));
  }
  const StorageShape* GetOutputShape(size_t index) const { return ShapeOf(GetOutputDesc(index)); }
  fe::PlatFormInfos* GetPlatformInfo() const { return &call_.platform; }

  template <typename T>
  T* GetTilingData() {
    constexpr size_t kPadding = 8;
    call_.tiling_data.resize((sizeof(T) + kPadding - 1) / kPadding * kPadding, sim::kUnwrittenByte);
    return reinterpret_cast<T*>(call_.tiling_data.data());
  }
  size_t* GetWorkspaceSizes(size_t count) {
    call_.workspace_sizes.resize(count);
    return call_.workspace_sizes.data();
  }
  ge::graphStatus SetTilingKey(uint64_t key) {
    call_.tiling_key = key;
    return ge::GRAPH_SUCCESS;
  }
  ge::graphStatus SetBlockDim(uint32_t count) {
    call_.block_dim = count;
    return ge::GRAPH_SUCCESS;
  }
  // Simulated launches never share the chip, so all their cores start together in any mode.
  ge::graphStatus SetScheduleMode(uint32_t) { return ge::GRAPH_SUCCESS; }

 private:
  static const StorageShape* ShapeOf(const CompileTimeTensorDesc* tensor) {
    return tensor ? &tensor->shape : nullptr;
  }
};

class InferShapeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  const Shape* GetInputShape(size_t index) const { return ShapeOf(GetInputDesc(index)); }
  const Shape* GetOptionalInputShape(size_t index) const {
    return ShapeOf(GetOptionalInputDesc(index));
  }
  Shape* GetOutputShape(size_t index) {
    CompileTimeTensorDesc* output = Find(call_.outputs, index);
    return output ? &output->shape.MutableStorageShape() : nullptr;
  }

 private:
  static const Shape* ShapeOf(const CompileTimeTensorDesc* tensor) {
    return tensor ? &tensor->shape.GetStorageShape() : nullptr;
  }
};

class InferDataTypeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  ge::DataType GetInputDataType(size_t index) const {
    const CompileTimeTensorDesc* input = GetInputDesc(index);
    return input ? input->dtype : ge::DT_UNDEFINED;
  }
  ge::graphStatus SetOutputDataType(size_t index, ge::DataType dtype) {
    CompileTimeTensorDesc* output = Find(call_.outputs, index);
    if (!output) return ge::GRAPH_FAILED;
    output->dtype = dtype;
    return ge::GRAPH_SUCCESS;
  }
};

}  // namespace gert
