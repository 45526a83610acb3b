// The handles that aclnn functions take. CANN keeps them opaque, so their contents are ours.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

struct aclTensor {
  void* storage;
  int dtype;       // An aclDataType.
  int format;      // An aclFormat.
  int64_t offset;  // In elements, as are the strides.
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
};

struct aclIntArray {
  std::vector<int64_t> values;
};

// What the first phase of a call leaves for the second. It runs once.
struct aclOpExecutor {
  std::function<void(void* workspace, uint64_t workspace_bytes)> run;
};
