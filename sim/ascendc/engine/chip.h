// The sizes and limits of a vector core.
#pragma once

#include <cstdint>

#include "../chips.h"
#include "api/engine_calls.h"

namespace AscendC::Sim {

// The chip for which the running kernel was built.
extern sim::Chip chip;
inline bool On310P() { return chip.architecture == kArchitecture310P; }
inline bool On950() { return chip.architecture == kArchitecture950; }

constexpr uint32_t kMaxBlockDim = 65535;
constexpr uint32_t kBlockBytes = ONE_BLK_SIZE;
constexpr uint32_t kRepeatBytes = ONE_REPEAT_BYTE_SIZE;
constexpr uint32_t kBlocksPerRepeat = kRepeatBytes / kBlockBytes;
constexpr uint32_t kMostUbBytes = 256 * 1024;  // Of any chip.
constexpr uint32_t kMostUbBlocks = kMostUbBytes / kBlockBytes;
constexpr uint32_t kBankGroups = 16;
constexpr uint32_t kBlocksPerBankRow = 65536 / kBlockBytes;
constexpr uint32_t kCacheLineBytes = 64;
constexpr uint32_t kCacheLines = 32 * 1024 / kCacheLineBytes;
constexpr uint32_t kGmAlignment = 512;
constexpr uint32_t kGmLineBytes = 512;  // Requests for the same line are served in turn.
constexpr uint32_t kSectorBytes = 128;  // The smallest piece that a transfer is cut into.
constexpr int kEventTypes = kPipeCount * kPipeCount;
constexpr int kEventIds = 8;
constexpr int kFirstReservedEventId = 6;

constexpr uint32_t SizeOf(Type type) {
  return type <= Type::kUint8 ? 1 : type <= Type::kBfloat16 ? 2 : type <= Type::kFloat ? 4 : 8;
}

constexpr uint64_t CeilDiv(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit; }
constexpr uint64_t RoundUp(uint64_t value, uint64_t unit) { return CeilDiv(value, unit) * unit; }

constexpr pipe_t SourceOf(HardEvent event) { return pipe_t(static_cast<int>(event) / kPipeCount); }
constexpr pipe_t TargetOf(HardEvent event) { return pipe_t(static_cast<int>(event) % kPipeCount); }
constexpr const char* kPipeNames[kPipeCount] = {"S", "V", "MTE2", "MTE3"};
constexpr pipe_t kAsyncPipes[] = {PIPE_V, PIPE_MTE2, PIPE_MTE3};

}  // namespace AscendC::Sim
