// The body of every generated aclnn function.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "sim/runtime/device.h"

namespace sim {

using Argument = std::variant<const aclTensor*, bool, int64_t, double, const aclIntArray*>;

// Checks the arguments against the op's definition, runs its tiling, and prepares the launch.
int GetWorkspaceSize(const char* op_type, const std::vector<Argument>& arguments,
                     uint64_t* workspace_bytes, aclOpExecutor** executor);

}  // namespace sim
