// The part of libascendcl that does something: two devices whose memory is the host's.
// Work is done as it is submitted, so every stream is always idle and every event complete.
#include "sim/runtime/device.h"

#include <acl/acl.h>
#include <acl/acl_op_compiler.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include "sim/ascendc/chips.h"

namespace {

constexpr int32_t kDeviceCount = 2;
constexpr int32_t kNoDevice = -1;
constexpr size_t kMemoryBytes = size_t{64} << 30;
constexpr size_t kAlignment = 512;
// Large and negative as an integer or a float of any width, so that it spoils any result.
constexpr int kGarbageByte = 0xF3;
constexpr int kInvalidArgumentStatus = 161002;  // ACLNN_ERR_PARAM_INVALID

struct Allocation {
  size_t bytes;
  int32_t device;
};

struct Stream {
  int32_t device;
};

struct State {
  std::mutex mutex;
  std::map<uintptr_t, Allocation, std::greater<>> allocations;
  std::string queued_failure;
  std::vector<const char*> builtins;
  int32_t contexts[kDeviceCount] = {0, 1};
};

// Never destroyed: torch_npu frees memory while the process exits.
State& state = *new State;
std::atomic<void*> last_stream;
std::atomic<uint64_t> host_bytes;
thread_local int32_t current_device = kNoDevice;
thread_local std::string recent_error;

int Fail(int status, std::string text) {
  recent_error = std::move(text);
  return status;
}

// Once a task in its queue has failed, torch_npu drops all later ones without a word. Reading back
// must then fail too, or it would return stale memory.
void RememberFailureIfQueued(const std::string& text) {
  const char* queue = std::getenv("TASK_QUEUE_ENABLE");
  if (queue != nullptr && std::strcmp(queue, "0") == 0) return;
  const std::lock_guard lock(state.mutex);
  state.queued_failure = text;
}

aclError QueuedStatus() {
  const std::lock_guard lock(state.mutex);
  if (state.queued_failure.empty()) return ACL_SUCCESS;
  return Fail(ACL_ERROR_RT_AICORE_EXCEPTION, state.queued_failure);
}

void* AllocateGarbage(size_t bytes) {
  void* address = nullptr;
  if (posix_memalign(&address, kAlignment, bytes) != 0) return nullptr;
  return std::memset(address, kGarbageByte, bytes);
}

}  // namespace

namespace sim {

void RequireDeviceMemory(const void* address, uint64_t bytes) {
  if (bytes == 0) return;
  const auto start = reinterpret_cast<uintptr_t>(address);
  const std::lock_guard lock(state.mutex);
  const auto found = state.allocations.lower_bound(start);
  if (found == state.allocations.end() || start + bytes > found->first + found->second.bytes) {
    throw std::runtime_error("an argument is not in allocated device memory");
  }
  if (found->second.device != current_device) {
    throw std::runtime_error("an argument is not on the current device");
  }
}

void RecordBuiltin(const char* name) {
  const std::lock_guard lock(state.mutex);
  state.builtins.push_back(name);
}

int FirstPhase(const std::function<aclOpExecutor()>& prepare, aclOpExecutor** executor) {
  try {
    *executor = new aclOpExecutor(prepare());
    return ACL_SUCCESS;
  } catch (const std::exception& error) {
    return Fail(kInvalidArgumentStatus, error.what());
  }
}

int SecondPhase(void* workspace, uint64_t workspace_bytes, aclOpExecutor* executor, void* stream) {
  const std::unique_ptr<aclOpExecutor> owned(executor);
  try {
    if (executor == nullptr) throw std::runtime_error("the first phase has not succeeded");
    if (stream == nullptr || static_cast<Stream*>(stream)->device != current_device) {
      throw std::runtime_error("the stream is not one of the current device");
    }
    last_stream = stream;
    executor->run(workspace, workspace_bytes);
    return ACL_SUCCESS;
  } catch (const std::exception& error) {
    RememberFailureIfQueued(error.what());
    return Fail(ACL_ERROR_RT_AICORE_EXCEPTION, error.what());
  }
}

}  // namespace sim

extern "C" {

// For tests: the stream of the last op.
void* SimLastStream() { return last_stream; }

// For sim.profile().
uint64_t SimHostBytes() { return host_bytes; }

uint64_t SimBuiltinCount() {
  const std::lock_guard lock(state.mutex);
  return state.builtins.size();
}

const char* SimBuiltinName(uint64_t index) {
  const std::lock_guard lock(state.mutex);
  return state.builtins.at(index);
}

const char* aclGetRecentErrMsg() {
  thread_local std::string reported;
  reported = std::exchange(recent_error, {});
  return reported.c_str();
}

const char* aclrtGetSocName() { return sim::ChosenChip().model; }

// On chips before Atlas A2, torch_npu calls aclnn functions only if CANN gives this default.
size_t aclGetCompileoptSize(aclCompileOpt) { return sizeof("disable"); }

aclError aclGetCompileopt(aclCompileOpt, char* value, size_t bytes) {
  std::strncpy(value, "disable", bytes);
  return ACL_SUCCESS;
}

// Where torch_npu turns when it finds no aclnn function for an op.
aclError aclopCompileAndExecute(const char* type, int, const aclTensorDesc* const[],
                                const aclDataBuffer* const[], int, const aclTensorDesc* const[],
                                aclDataBuffer* const[], const aclopAttr*, aclopEngineType,
                                aclopCompileType, const char*, aclrtStream) {
  const std::string text = std::string("the simulator has no stand-in for the built-in op ") +
                           type + "; add one to sim/runtime/builtin";
  RememberFailureIfQueued(text);
  return Fail(ACL_ERROR_OP_NOT_FOUND, text);
}

// The same, for a result whose shape depends on the data.
aclError aclopCompileAndExecuteV2(const char* type, int, aclTensorDesc*[], aclDataBuffer*[], int,
                                  aclTensorDesc*[], aclDataBuffer*[], aclopAttr*,
                                  aclopEngineType engine, aclopCompileType compile, const char*,
                                  aclrtStream) {
  return aclopCompileAndExecute(type, 0, {}, {}, 0, {}, {}, {}, engine, compile, {}, {});
}

aclError aclsysGetCANNVersion(aclCANNPackageName, aclCANNPackageVersion* version) {
  *version = {"9.1.0", "9", "1", "0", "", ""};
  return ACL_SUCCESS;
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  *count = kDeviceCount;
  return ACL_SUCCESS;
}

aclError aclrtSetDevice(int32_t device) {
  if (device < 0 || device >= kDeviceCount) {
    return Fail(ACL_ERROR_RT_INVALID_DEVICEID, "the simulator has devices 0 and 1");
  }
  current_device = device;
  return ACL_SUCCESS;
}

aclError aclrtGetDevice(int32_t* device) {
  if (current_device == kNoDevice) return ACL_ERROR_RT_CONTEXT_NULL;
  *device = current_device;
  return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  if (current_device == kNoDevice) return ACL_ERROR_RT_CONTEXT_NULL;
  *context = &state.contexts[current_device];
  return ACL_SUCCESS;
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  if (context == nullptr) return ACL_ERROR_RT_CONTEXT_NULL;
  return aclrtSetDevice(*static_cast<int32_t*>(context));
}

aclError aclrtMalloc(void** address, size_t bytes, aclrtMemMallocPolicy) {
  *address = bytes <= kMemoryBytes ? AllocateGarbage(bytes) : nullptr;
  if (*address == nullptr) return ACL_ERROR_RT_MEMORY_ALLOCATION;
  const std::lock_guard lock(state.mutex);
  state.allocations[reinterpret_cast<uintptr_t>(*address)] = {bytes, current_device};
  return ACL_SUCCESS;
}

aclError aclrtMallocAlign32(void** address, size_t bytes, aclrtMemMallocPolicy policy) {
  return aclrtMalloc(address, bytes, policy);
}

aclError aclrtFree(void* address) {
  const std::lock_guard lock(state.mutex);
  state.allocations.erase(reinterpret_cast<uintptr_t>(address));
  std::free(address);
  return ACL_SUCCESS;
}

aclError aclrtGetMemInfo(aclrtMemAttr, size_t* free, size_t* total) {
  const std::lock_guard lock(state.mutex);
  *free = *total = kMemoryBytes;
  for (const auto& [address, allocation] : state.allocations) {
    if (allocation.device == current_device) *free -= allocation.bytes;
  }
  return ACL_SUCCESS;
}

aclError aclrtMallocHost(void** address, size_t bytes) {
  *address = AllocateGarbage(bytes);
  return *address ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}

aclError aclrtFreeHost(void* address) {
  std::free(address);
  return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* to, size_t capacity, const void* from, size_t bytes,
                     aclrtMemcpyKind kind) {
  if (bytes > capacity) return ACL_ERROR_INVALID_PARAM;
  if (kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_HOST) host_bytes += bytes;
  std::memmove(to, from, bytes);
  return QueuedStatus();
}

aclError aclrtMemcpyAsync(void* to, size_t capacity, const void* from, size_t bytes,
                          aclrtMemcpyKind kind, aclrtStream) {
  return aclrtMemcpy(to, capacity, from, bytes, kind);
}

aclError aclrtMemset(void* address, size_t capacity, int32_t value, size_t bytes) {
  if (bytes > capacity) return ACL_ERROR_INVALID_PARAM;
  std::memset(address, value, bytes);
  return ACL_SUCCESS;
}

aclError aclrtCreateStream(aclrtStream* stream) {
  *stream = new Stream{current_device};
  return ACL_SUCCESS;
}

aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t, uint32_t) {
  return aclrtCreateStream(stream);
}

aclError aclrtDestroyStream(aclrtStream stream) {
  delete static_cast<Stream*>(stream);
  return ACL_SUCCESS;
}

aclError aclrtDestroyStreamForce(aclrtStream stream) { return aclrtDestroyStream(stream); }

aclError aclrtStreamQuery(aclrtStream, aclrtStreamStatus* status) {
  *status = ACL_STREAM_STATUS_COMPLETE;
  return ACL_SUCCESS;
}

aclError aclrtSynchronizeStream(aclrtStream) { return QueuedStatus(); }
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream, int32_t) { return QueuedStatus(); }
aclError aclrtSynchronizeDeviceWithTimeout(int32_t) { return QueuedStatus(); }

// An event holds nothing, but torch_npu tells events apart by their addresses.
aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t) {
  *event = new char;
  return ACL_SUCCESS;
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag) {
  return aclrtCreateEventWithFlag(event, flag);
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  delete static_cast<char*>(event);
  return ACL_SUCCESS;
}

aclError aclrtQueryEventStatus(aclrtEvent, aclrtEventRecordedStatus* status) {
  *status = ACL_EVENT_RECORDED_STATUS_COMPLETE;
  return ACL_SUCCESS;
}

aclError aclrtEventElapsedTime(float*, aclrtEvent, aclrtEvent) {
  return Fail(ACL_ERROR_FEATURE_UNSUPPORTED, "simulated events have no time; use sim.profile()");
}

aclError aclrtDeviceCanAccessPeer(int32_t* can_access, int32_t, int32_t) {
  *can_access = 1;
  return ACL_SUCCESS;
}

}  // extern "C"
