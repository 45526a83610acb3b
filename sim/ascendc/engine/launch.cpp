// Runs the blocks of a launch one after another, each until it ends or reaches SyncAll.
#include "../launch.h"

#include <dlfcn.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <string>

#include "core.h"

namespace AscendC::Sim {
namespace {

constexpr uint32_t kKernelStackBytes = 32 * 1024;

// A block has a stack of its own, so that it can wait at SyncAll while the others catch up.
class Block {
 public:
  Block(Launch& launch, Trace& trace, uint32_t index, uint8_t* const* arguments)
      : core(launch, trace, index), arguments_(arguments) {
    // A variable that the kernel never sets must not be 0 by luck.
    FillWithGarbage(stack_ + sizeof(stack_) - kKernelStackBytes, kKernelStackBytes, index);
    getcontext(&own_context_);
    own_context_.uc_stack = {stack_, 0, sizeof(stack_)};
    own_context_.uc_link = &launcher_context_;
    makecontext(&own_context_, [] { running_->Run(); }, 0);
  }

  // Returns whether the block has ended.
  bool Resume() {
    running_ = this;
    running_core = &core;
    swapcontext(&launcher_context_, &own_context_);
    running_core = nullptr;
    if (fault_) std::rethrow_exception(fault_);
    return ended_;
  }

  static void Suspend(const Site& site) {
    running_->waiting_at = site;
    swapcontext(&running_->own_context_, &running_->launcher_context_);
  }

  Core core;
  Site waiting_at = {};

 private:
  void Run() {
    try {
      core.launch.kernel.run(arguments_);
      core.Finish();
    } catch (...) {
      fault_ = std::current_exception();
    }
    ended_ = true;
  }

  static inline Block* running_ = nullptr;
  uint8_t* const* arguments_;
  bool ended_ = false;
  std::exception_ptr fault_;
  ucontext_t own_context_;
  ucontext_t launcher_context_;
  uint8_t stack_[1 << 20];
};

uint32_t CoreCount(const SimLaunch& request) {
  return request.core_count ? request.core_count : chip.vector_cores;
}

// The library stays loaded, because faults and later launches refer to it.
const KernelImage& LoadKernel(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* image = library ? dlsym(library, "ascendc_sim_kernel") : nullptr;
  if (!image) throw std::runtime_error(std::string("cannot load the kernel: ") + dlerror());
  return *static_cast<const KernelImage*>(image);
}

void RunBlocks(Launch& launch, uint8_t* const* arguments, std::vector<Trace>& traces,
               SimReport& report) {
  const uint32_t block_dim = launch.request.block_dim;
  std::vector<std::unique_ptr<Block>> blocks(block_dim);
  for (uint32_t ended = 0; ended < block_dim; ++launch.phase) {
    for (uint32_t index = 0; index < block_dim; ++index) {
      std::unique_ptr<Block>& block = blocks[index];
      if (!block)
        block = std::make_unique<Block>(launch, traces[index % traces.size()], index, arguments);
      if (!block->Resume()) continue;
      for (int pipe = 0; pipe < kPipeCount; ++pipe)
        report.instructions[pipe] += block->core.instructions[pipe];
      block.reset();
      ++ended;
    }
    launch.atomics.LandAll();
    for (const std::unique_ptr<Block>& block : blocks) {
      if (!block) continue;
      culprit = {block->waiting_at, block->core.block};
      REQUIRE(ended == 0, "wait would hang", "%u of the %u cores end without reaching this call",
              ended, block_dim);
    }
  }
}

// Differs from launch to launch, unless ASCEND_SIM_SEED fixes it.
uint64_t NextSeed() {
  static uint64_t launches = 0;
  const char* fixed = std::getenv("ASCEND_SIM_SEED");
  return fixed ? std::strtoull(fixed, nullptr, 10) : ++launches;
}

SimReport Run(const SimLaunch& request) {
  const KernelImage& kernel = LoadKernel(request.kernel_library);
  chip = *std::find_if(std::begin(sim::kChips), std::end(sim::kChips), [&](const sim::Chip& each) {
    return each.architecture == kernel.architecture;
  });
  culprit = {kernel.site, 0};
  REQUIRE(request.argument_count == kernel.argument_count, "launch",
          "the kernel takes %u arguments, and got %u", kernel.argument_count,
          request.argument_count);
  RequireRange("the block dim", request.block_dim, kMaxBlockDim, 1);
  RequireRange("the workspace's position", request.workspace_index,
               int64_t{request.argument_count} - 1, -1);

  std::vector<SimGmArgument> arguments(request.arguments,
                                       request.arguments + request.argument_count);
  uint8_t* user_workspace = nullptr;
  if (request.workspace_index >= 0) {
    SimGmArgument& workspace = arguments[request.workspace_index];
    user_workspace = reinterpret_cast<uint8_t*>(reinterpret_cast<uintptr_t>(workspace.data) +
                                                chip.library_workspace_bytes);
    workspace = {
        user_workspace,
        workspace.bytes - std::min(workspace.bytes, uint64_t{chip.library_workspace_bytes})};
  }
  std::vector<uint8_t*> addresses;
  for (const SimGmArgument& argument : arguments)
    addresses.push_back(static_cast<uint8_t*>(argument.data));

  Launch launch{request, kernel, GlobalMemory(arguments), user_workspace,
                PendingAtomics(NextSeed())};
  std::vector<Trace> traces(std::min(request.block_dim, CoreCount(request)));
  SimReport report{};
  *kernel.scalar_operations = 0;
  RunBlocks(launch, addresses.data(), traces, report);
  launch.memory.RequireNoRaces();
  Schedule(traces, launch.memory.use(), report);
  report.bytes_read = launch.memory.bytes_read();
  report.bytes_written = launch.memory.bytes_written();
  report.name = kernel.site.api;
  return report;
}

std::mutex engine_mutex;
std::vector<SimReport> reports;
std::deque<std::string> logged_faults;  // The reports point into these.

}  // namespace

sim::Chip chip = sim::kChips[0];

int64_t BlockIndex() { return running_core->block; }
int64_t BlockCount() { return running_core->launch.request.block_dim; }

void DeclareKernelType(const Site& site, bool mixed) {
  Core& core = Enter(site);
  core.declared_vector_only = !mixed;
  const SimLaunch& request = core.launch.request;
  if (!mixed || request.workspace_index < 0) return;
  const uint64_t bytes = request.arguments[request.workspace_index].bytes;
  REQUIRE(bytes >= chip.library_workspace_bytes, "workspace",
          "a MIX kernel needs the %u bytes of the library's workspace, and has %lu",
          chip.library_workspace_bytes, bytes);
}

bool TilingKeyIs(const Site& site, uint64_t key) {
  Core& core = *running_core;
  if (key != core.launch.request.tiling_key) {
    core.unmatched_key_test = site;
    return false;
  }
  return core.key_matched = true;
}

uint8_t* UserWorkspace(uint8_t* workspace) {
  uint8_t* reserved = running_core->launch.user_workspace;
  return reserved ? reserved : workspace;
}

void SyncAllCores(const Site& site) {
  Core& core = Enter(site);
  const SimLaunch& request = core.launch.request;
  REQUIRE(request.block_dim <= CoreCount(request), "wait would hang",
          "%u blocks cannot wait for each other on %u cores", request.block_dim,
          CoreCount(request));
  REQUIRE(!core.declared_vector_only, "wait would hang",
          "the hardware barrier needs KERNEL_TYPE_MIX_AIV_1_0, not KERNEL_TYPE_AIV_ONLY");
  REQUIRE(
      core.cache.dirty.empty(), "stale cache line",
      "other cores will not see this core's scalar stores; call DataCacheCleanAndInvalid first");
  for (auto& [address, line] : core.cache.lines) line.logged_reads = 0;
  core.ordering.Barrier(PIPE_ALL);
  core.trace.Rendezvous();
  Block::Suspend(site);
}

}  // namespace AscendC::Sim

const char* SimLaunchKernel(const SimLaunch* launch, SimReport* report) {
  using namespace AscendC::Sim;
  thread_local std::string fault;
  const std::lock_guard lock(engine_mutex);
  static FaultLog log;
  log = {};
  fault_log = launch->keep_going ? &log : nullptr;
  try {
    SimReport result = Run(*launch);
    result.faults = log.text.empty() ? "" : logged_faults.emplace_back(log.text).c_str();
    reports.push_back(result);
    if (report) *report = result;
    return nullptr;
  } catch (const std::exception& error) {
    fault = error.what();
    return fault.c_str();
  }
}

uint64_t SimLaunchCount() {
  using namespace AscendC::Sim;
  const std::lock_guard lock(engine_mutex);
  return reports.size();
}

void SimReadReport(uint64_t index, SimReport* report) {
  using namespace AscendC::Sim;
  const std::lock_guard lock(engine_mutex);
  *report = reports.at(index);
}
