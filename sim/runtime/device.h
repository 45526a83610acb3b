// What the simulated runtime offers to the libraries that hold ops.
#pragma once

#include <cstdint>
#include <functional>

#include "sim/runtime/descriptors.h"

namespace sim {

// Throws unless the bytes lie in one allocation on the calling thread's device.
void RequireDeviceMemory(const void* address, uint64_t bytes);

// Notes for sim.profile() that a built-in op has run. The name is a literal.
void RecordBuiltin(const char* name);

// The two phases of an aclnn function. Each turns an exception into a status, and leaves its text
// for aclGetRecentErrMsg.
int FirstPhase(const std::function<aclOpExecutor()>& prepare, aclOpExecutor** executor);
int SecondPhase(void* workspace, uint64_t workspace_bytes, aclOpExecutor* executor, void* stream);

}  // namespace sim
