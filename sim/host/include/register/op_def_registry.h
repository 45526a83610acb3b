// CANN's way to declare an op. The lower-case members are the simulator's, and hold what was said.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "exe_graph/runtime/contexts.h"

namespace ops {

enum Option { OPTIONAL = 1, REQUIRED = 2 };

struct OpParamDef {
  OpParamDef& ParamType(Option option) {
    presence = option;
    return *this;
  }
  OpParamDef& DataType(std::vector<ge::DataType> list) {
    dtypes = std::move(list);
    return *this;
  }
  OpParamDef& Format(std::vector<ge::Format>) { return *this; }
  OpParamDef& UnknownShapeFormat(std::vector<ge::Format>) { return *this; }

  std::string name;
  Option presence = REQUIRED;
  std::vector<ge::DataType> dtypes = {};
};

// An aclnn caller passes every attribute, so defaults play no part.
struct OpAttrDef {
  OpAttrDef& AttrType(Option) { return *this; }
  OpAttrDef& Bool(bool = false) { return PassedAs("bool"); }
  OpAttrDef& Int(int64_t = 0) { return PassedAs("int64_t"); }
  OpAttrDef& Float(float = 0) { return PassedAs("double"); }
  OpAttrDef& ListInt(std::vector<int64_t> = {}) { return PassedAs("const aclIntArray*"); }

  std::string name;
  std::string parameter_type = {};

 private:
  OpAttrDef& PassedAs(const char* type) {
    parameter_type = type;
    return *this;
  }
};

// A chip's own lists of dtypes. Here it must list all of the op's tensors, or none.
struct OpAICoreConfig {
  OpParamDef& Input(const char* name) { return inputs.emplace_back(OpParamDef{name}); }
  OpParamDef& Output(const char* name) { return outputs.emplace_back(OpParamDef{name}); }
  OpAICoreConfig& DynamicCompileStaticFlag(bool) { return *this; }
  OpAICoreConfig& DynamicFormatFlag(bool) { return *this; }
  OpAICoreConfig& DynamicRankSupportFlag(bool) { return *this; }
  OpAICoreConfig& DynamicShapeSupportFlag(bool) { return *this; }
  OpAICoreConfig& NeedCheckSupportFlag(bool) { return *this; }
  OpAICoreConfig& PrecisionReduceFlag(bool) { return *this; }

  std::deque<OpParamDef> inputs;
  std::deque<OpParamDef> outputs;
};

struct OpAICoreDef {
  OpAICoreDef& SetTiling(ge::graphStatus (*function)(gert::TilingContext*)) {
    tiling = function;
    return *this;
  }
  OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config = {}) {
    configs[soc] = config;
    return *this;
  }

  ge::graphStatus (*tiling)(gert::TilingContext*) = nullptr;
  std::map<std::string, OpAICoreConfig> configs;  // By SoC.
};

class OpDef {
 public:
  explicit OpDef(const char* type) { declared.type = type; }

  OpParamDef& Input(const char* name) { return declared.inputs.emplace_back(OpParamDef{name}); }
  OpParamDef& Output(const char* name) { return declared.outputs.emplace_back(OpParamDef{name}); }
  OpAttrDef& Attr(const char* name) { return declared.attributes.emplace_back(OpAttrDef{name}); }
  OpAICoreDef& AICore() { return declared.core; }
  OpDef& SetInferShape(ge::graphStatus (*function)(gert::InferShapeContext*)) {
    declared.infer_shape = function;
    return *this;
  }
  OpDef& SetInferDataType(ge::graphStatus (*function)(gert::InferDataTypeContext*)) {
    declared.infer_dtype = function;
    return *this;
  }

  struct Declaration {
    std::string type;
    std::deque<OpParamDef> inputs;
    std::deque<OpAttrDef> attributes;
    std::deque<OpParamDef> outputs;
    OpAICoreDef core;
    ge::graphStatus (*infer_shape)(gert::InferShapeContext*) = nullptr;
    ge::graphStatus (*infer_dtype)(gert::InferDataTypeContext*) = nullptr;
  } declared;
};

}  // namespace ops

namespace sim {

using Op = ops::OpDef::Declaration;

inline std::deque<Op>& RegisteredOps() {
  static std::deque<Op> registered;
  return registered;
}

}  // namespace sim

#define OP_ADD(Type) \
  static const sim::Op& k##Type##Added = sim::RegisteredOps().emplace_back(Type(#Type).declared)
