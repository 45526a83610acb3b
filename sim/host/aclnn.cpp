// What CANN's nnopbase does for a custom op: check, tile, choose the kernel's build, launch.
#include "sim/host/aclnn.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <string>

#include "register/op_def_registry.h"
#include "sim/ascendc/launch.h"
#include "sim/host/kernel_variants.h"

namespace sim {
namespace {

constexpr size_t kMaxRank = 8;

std::atomic<int> phase_to_fail;

void Require(bool condition, const std::string& complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

void FailIfAsked(int phase) {
  Require(!phase_to_fail.compare_exchange_strong(phase, 0), "a test asked for this failure");
}

// Read at every call, so that a test can change it.
uint32_t CoreCount() {
  const char* text = std::getenv("ASCEND_SIM_CORES");
  const int count = text ? std::atoi(text) : ChosenChip().vector_cores;
  Require(count > 0, "ASCEND_SIM_CORES must be a positive number");
  return count;
}

Op FindOp(const std::string& type) {
  const char* packages = std::getenv("ASCEND_CUSTOM_OPP_PATH");
  Require(packages && std::string(packages).find("/vendors/torch_ascend_ops") != std::string::npos,
          "ASCEND_CUSTOM_OPP_PATH does not lead to the package of " + type);
  const Op& op = *std::find_if(RegisteredOps().begin(), RegisteredOps().end(),
                               [&](const Op& candidate) { return candidate.type == type; });
  const std::optional<Op> declared = DeclaredFor(op, ChosenChip());
  Require(op.core.tiling && declared, type + " has no kernel for " + ChosenChip().soc);
  return *declared;
}

// Describes the tensor for the host, and adds its exact bytes to the kernel's arguments.
std::optional<gert::CompileTimeTensorDesc> AddTensor(const ops::OpParamDef& declared,
                                                     const Argument& argument,
                                                     std::vector<SimGmArgument>& memory) {
  const aclTensor* tensor = std::get<const aclTensor*>(argument);
  if (tensor == nullptr) {
    Require(declared.presence == ops::OPTIONAL, declared.name + " is required");
    memory.push_back({nullptr, 0});
    return std::nullopt;
  }
  Require(tensor->sizes.size() <= kMaxRank, declared.name + " has more than 8 dims");
  gert::CompileTimeTensorDesc description;
  description.dtype = static_cast<ge::DataType>(tensor->dtype);
  int64_t count = 1;
  for (size_t dim = tensor->sizes.size(); dim-- > 0;) {
    Require(tensor->sizes[dim] <= 1 || tensor->strides[dim] == count || count == 0,
            declared.name + " is not contiguous");
    description.shape.MutableStorageShape().SetDim(dim, tensor->sizes[dim]);
    count *= tensor->sizes[dim];
  }
  const int element_bytes = ge::GetSizeByDataType(description.dtype);
  memory.push_back({static_cast<char*>(tensor->storage) + tensor->offset * element_bytes,
                    static_cast<uint64_t>(count * element_bytes)});
  return description;
}

void AddAttribute(const Argument& argument, gert::RuntimeAttrs& attributes) {
  if (const auto* flag = std::get_if<bool>(&argument)) {
    attributes.values.emplace_back(*flag);
  } else if (const auto* integer = std::get_if<int64_t>(&argument)) {
    attributes.values.emplace_back(*integer);
  } else if (const auto* real = std::get_if<double>(&argument)) {
    attributes.values.emplace_back(static_cast<float>(*real));
  } else {
    const aclIntArray* list = std::get<const aclIntArray*>(argument);
    attributes.values.emplace_back(gert::TypedContinuousVector<int64_t>{list->values});
  }
}

// An aclnn call takes its outputs as given, and only graph mode infers them. Comparing the two here
// is what tests an op's inference.
void CheckInference(const Op& op, const OpCall& call) {
  Require(op.infer_shape && op.infer_dtype, op.type + " lacks shape or dtype inference");
  OpCall inferred = call;
  inferred.outputs.assign(call.outputs.size(), gert::CompileTimeTensorDesc());
  gert::InferShapeContext shapes(inferred);
  gert::InferDataTypeContext dtypes(inferred);
  Require(
      op.infer_shape(&shapes) == ge::GRAPH_SUCCESS && op.infer_dtype(&dtypes) == ge::GRAPH_SUCCESS,
      "the inference of " + op.type + " failed");
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const auto &given = call.outputs[i], &expected = inferred.outputs[i];
    Require(!given || (given->dtype == expected->dtype &&
                       given->shape.GetStorageShape() == expected->shape.GetStorageShape()),
            op.outputs[i].name + " lacks the shape or dtype that " + op.type + " infers");
  }
}

void Launch(const std::string& library, OpCall& call, std::vector<SimGmArgument> memory) {
  FailIfAsked(2);
  for (const SimGmArgument& range : memory) RequireDeviceMemory(range.data, range.bytes);
  const auto workspace_index = static_cast<int32_t>(memory.size() - 1);
  memory.push_back({call.tiling_data.data(), call.tiling_data.size()});
  const char* keep_going = std::getenv("ASCEND_SIM_KEEP_GOING");
  const SimLaunch launch = {library.c_str(),
                            memory.data(),
                            static_cast<uint32_t>(memory.size()),
                            call.block_dim,
                            call.tiling_key,
                            call.platform.vector_cores,
                            workspace_index,
                            keep_going && std::string(keep_going) == "1",
                            /*explicit_sync=*/true};
  if (const char* fault = SimLaunchKernel(&launch, nullptr)) throw std::runtime_error(fault);
}

aclOpExecutor Prepare(const Op& op, const std::vector<Argument>& arguments,
                      uint64_t& workspace_bytes) {
  FailIfAsked(1);
  OpCall call;
  call.platform = {CoreCount()};
  std::vector<SimGmArgument> memory;
  auto next = arguments.begin();
  for (const auto& input : op.inputs) call.inputs.push_back(AddTensor(input, *next++, memory));
  for (size_t i = 0; i < op.attributes.size(); ++i) AddAttribute(*next++, call.attributes);
  for (const auto& output : op.outputs) call.outputs.push_back(AddTensor(output, *next++, memory));

  const size_t variant = FindVariant(op, call);
  CheckInference(op, call);
  gert::TilingContext context(call);
  Require(op.core.tiling(&context) == ge::GRAPH_SUCCESS, "the tiling of " + op.type + " failed");
  workspace_bytes =
      std::accumulate(call.workspace_sizes.begin(), call.workspace_sizes.end(), uint64_t{0});

  return {[library = KernelLibrary(op, variant), call, memory, needed = workspace_bytes](
              void* workspace, uint64_t bytes) mutable {
    Require(bytes >= needed, "the workspace is smaller than the first phase asked for");
    memory.push_back({workspace, needed});
    Launch(library, call, memory);
  }};
}

}  // namespace

int GetWorkspaceSize(const char* op_type, const std::vector<Argument>& arguments,
                     uint64_t* workspace_bytes, aclOpExecutor** executor) {
  return FirstPhase([&] { return Prepare(FindOp(op_type), arguments, *workspace_bytes); },
                    executor);
}

}  // namespace sim

// For tests: makes phase 1 or 2 of the next custom op fail.
extern "C" void SimFailNextPhase(int phase) { sim::phase_to_fail = phase; }
