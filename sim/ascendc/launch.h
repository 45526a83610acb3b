// The C interface of the simulator's engine, shared by Python (ctypes) and the aclnn libraries.
// Both load the one library that sim.ascendc.build.engine_library() names, so they share its
// profile. Every function may be called from any thread; launches run one at a time.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// One GM_ADDR argument. `data` may be null (an absent optional), and arguments may alias.
// The kernel may touch only these bytes.
typedef struct {
  void* data;
  uint64_t bytes;
} SimGmArgument;

typedef struct {
  const char* kernel_library;      // A path from sim.ascendc.build.kernel_library().
  const SimGmArgument* arguments;  // All of them: inputs, outputs, workspace, tiling data.
  uint32_t argument_count;
  uint32_t block_dim;
  uint64_t tiling_key;
  // Vector cores on the chip; further blocks wait for a free one. 0 means all that it has.
  uint32_t core_count;
  // The position of the workspace among the arguments, or -1. As CANN's generated entry does, the
  // engine keeps its start for the library and hands the kernel the rest.
  int32_t workspace_index;
  // Whether to log the faults that the host can survive, instead of ending at the first.
  int32_t keep_going;
  // Whether the kernel must order by hand what the compiler may miss; see engine/ordering.h.
  int32_t explicit_sync;
} SimLaunch;

enum { kSimScalarPipe, kSimVectorPipe, kSimMte2Pipe, kSimMte3Pipe, kSimPipeCount };

// Modelled figures of one launch.
typedef struct {
  double time_us;                        // From launch to completion.
  double core_us;                        // Mean running time of the cores in use.
  double busiest_core_us;                // The longest of those times.
  double pipe_us[kSimPipeCount];         // Mean busy time of each pipe.
  uint64_t instructions[kSimPipeCount];  // Over all cores.
  uint64_t bytes_read;                   // From GM.
  uint64_t bytes_written;                // To GM.
  const char* faults;                    // The logged ones, a line each.
  const char* name;                      // Of the kernel function.
} SimReport;

// Runs a kernel to completion. Returns null and fills `report` (which may be null), or returns the
// text of the fault, valid until the calling thread's next launch.
const char* SimLaunchKernel(const SimLaunch* launch, SimReport* report);

// The launches that this process has completed, in order, for sim.profile().
uint64_t SimLaunchCount(void);
void SimReadReport(uint64_t index, SimReport* report);

#ifdef __cplusplus
}
#endif
