#include "sim/host/kernel_variants.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <map>
#include <mutex>
#include <stdexcept>

namespace sim {
namespace {

struct DtypeFacts {
  const char* name;
  const char* kernel_type;
  int bytes;
};

const DtypeFacts& FactsOf(ge::DataType dtype) {
  static const std::map<ge::DataType, DtypeFacts> facts = {
      {ge::DT_FLOAT, {"DT_FLOAT", "float", 4}},    {ge::DT_FLOAT16, {"DT_FLOAT16", "half", 2}},
      {ge::DT_BF16, {"DT_BF16", "bfloat16_t", 2}}, {ge::DT_DOUBLE, {"DT_DOUBLE", "double", 8}},
      {ge::DT_INT8, {"DT_INT8", "int8_t", 1}},     {ge::DT_UINT8, {"DT_UINT8", "uint8_t", 1}},
      {ge::DT_INT16, {"DT_INT16", "int16_t", 2}},  {ge::DT_UINT16, {"DT_UINT16", "uint16_t", 2}},
      {ge::DT_INT32, {"DT_INT32", "int32_t", 4}},  {ge::DT_UINT32, {"DT_UINT32", "uint32_t", 4}},
      {ge::DT_INT64, {"DT_INT64", "int64_t", 8}},  {ge::DT_UINT64, {"DT_UINT64", "uint64_t", 8}},
      {ge::DT_BOOL, {"DT_BOOL", "bool", 1}},
  };
  const auto found = facts.find(dtype);
  if (found == facts.end()) throw std::runtime_error("no dtype " + std::to_string(dtype));
  return found->second;
}

template <typename T>
std::vector<T> Joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<ops::OpParamDef> TensorsOf(const Op& op) {
  return Joined<ops::OpParamDef>({op.inputs.begin(), op.inputs.end()},
                                 {op.outputs.begin(), op.outputs.end()});
}

// TaoRoiawarePool3d becomes tao_roiaware_pool3d.
std::string EntryName(const std::string& op_type) {
  std::string name;
  for (const char letter : op_type) {
    if (std::isupper(letter) && !name.empty()) name += '_';
    name += static_cast<char>(std::tolower(letter));
  }
  return name;
}

// Returns the last line that the command prints.
std::string RunOrThrow(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error("cannot run " + command);
  std::string output;
  for (int letter; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  if (pclose(pipe) != 0 || output.empty()) {
    throw std::runtime_error("the kernel does not build:\n" + output);
  }
  output.pop_back();
  return output.substr(output.rfind('\n') + 1);
}

}  // namespace

std::optional<Op> DeclaredFor(Op op, const Chip& chip) {
  const auto found = op.core.configs.find(chip.soc);
  if (found == op.core.configs.end()) return std::nullopt;
  if (!found->second.inputs.empty()) {
    op.inputs = found->second.inputs;
    op.outputs = found->second.outputs;
  }
  return op;
}

std::string BuildArguments(const Op& op, size_t variant) {
  const std::string entry = EntryName(op.type);
  std::string arguments = "op_kernel/" + entry.substr(entry.find('_') + 1) + ".cpp " + entry;
  for (const ops::OpParamDef& tensor : TensorsOf(op)) {
    std::string name = tensor.name;
    for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
    const DtypeFacts& facts = FactsOf(tensor.dtypes.at(variant));
    arguments += " -DDTYPE_" + name + "=" + facts.kernel_type;
    arguments += " -DORIG_DTYPE_" + name + "=" + facts.name;
  }
  return arguments;
}

size_t FindVariant(const Op& op, const OpCall& call) {
  const std::vector<ops::OpParamDef> declared = TensorsOf(op);
  const auto given = Joined(call.inputs, call.outputs);
  const size_t variant_count = declared.front().dtypes.size();
  std::vector<bool> fits(variant_count, true);
  std::string dtypes;
  for (size_t i = 0; i < declared.size(); ++i) {
    if (declared[i].dtypes.size() != variant_count) {
      throw std::runtime_error("the dtype lists of " + op.type + " differ in length");
    }
    if (!given[i]) continue;
    dtypes += " " + declared[i].name + "=" + FactsOf(given[i]->dtype).name;
    for (size_t variant = 0; variant < variant_count; ++variant) {
      if (declared[i].dtypes[variant] != given[i]->dtype) fits[variant] = false;
    }
  }
  const auto found = std::find(fits.begin(), fits.end(), true);
  if (found == fits.end()) throw std::runtime_error(op.type + " is not declared for" + dtypes);
  return found - fits.begin();
}

std::string KernelLibrary(const Op& op, size_t variant) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, size_t>, std::string> paths;
  const std::lock_guard lock(mutex);
  std::string& path = paths[{op.type, variant}];
  if (path.empty()) {
    path = RunOrThrow(R"(cd "$ASCEND_SIM_ROOT" && "$ASCEND_SIM_PYTHON" -m sim.ascendc )" +
                      BuildArguments(op, variant) + " -I. 2>&1");
  }
  return path;
}

}  // namespace sim

int ge::GetSizeByDataType(DataType dtype) { return sim::FactsOf(dtype).bytes; }
