// Writes from the OpDefs what CANN's op_build does: the aclnn functions, and the kernels to build.
#include <sstream>
#include <string>

#include "register/op_def_registry.h"
#include "sim/host/kernel_variants.h"

namespace {

void WriteFunctions(const sim::Op& op, std::ostream& out) {
  std::vector<std::string> types(op.inputs.size(), "const aclTensor*");
  for (const ops::OpAttrDef& attribute : op.attributes) types.push_back(attribute.parameter_type);
  types.insert(types.end(), op.outputs.size(), "const aclTensor*");

  out << "extern \"C\" int aclnn" << op.type << "GetWorkspaceSize(";
  for (size_t i = 0; i < types.size(); ++i) out << types[i] << " a" << i << ", ";
  out << "uint64_t* bytes, aclOpExecutor** executor) {\n"
      << "  return sim::GetWorkspaceSize(\"" << op.type << "\", {";
  for (size_t i = 0; i < types.size(); ++i) out << "a" << i << ", ";
  out << "}, bytes, executor);\n}\n"
      << "extern \"C\" int aclnn" << op.type
      << "(void* workspace, uint64_t bytes, aclOpExecutor* executor, void* stream) {\n"
      << "  return sim::SecondPhase(workspace, bytes, executor, stream);\n}\n";
}

}  // namespace

extern "C" const char* SimEntryPointSource() {
  static const std::string source = [] {
    std::ostringstream out;
    out << "#include \"sim/host/aclnn.h\"\n";
    for (const sim::Op& op : sim::RegisteredOps()) WriteFunctions(op, out);
    return out.str();
  }();
  return source.c_str();
}

// A line for each variant of each kernel on each chip, which the line starts with.
extern "C" const char* SimKernelVariants() {
  static const std::string lines = [] {
    std::string text;
    for (const sim::Chip& chip : sim::kChips) {
      for (const sim::Op& registered : sim::RegisteredOps()) {
        const std::optional<sim::Op> op = sim::DeclaredFor(registered, chip);
        for (size_t variant = 0; op && variant < op->inputs.front().dtypes.size(); ++variant) {
          text += std::string(chip.option) + " " + sim::BuildArguments(*op, variant) + "\n";
        }
      }
    }
    return text;
  }();
  return lines.c_str();
}

extern "C" const char* SimDeclaredSocs() {
  static const std::string names = [] {
    std::string text;
    for (const sim::Op& op : sim::RegisteredOps()) {
      for (const auto& [soc, config] : op.core.configs) text += soc + " ";
    }
    return text;
  }();
  return names.c_str();
}
