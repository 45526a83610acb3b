// Every constant of the timing model, with its source. They follow the vendor's
// published figures and are never changed to make a kernel look faster.
//
// "Case n" is a row of the table in docs/simulator.md, which `make calibrate` prints. "ini" is
// Ascend910B1.ini in CANN's platform_config. "Rates" is the appendix on the theoretical
// performance of vector instructions in asc-devkit's API reference.
#pragma once

#include "chip.h"

namespace AscendC::Sim::Model {

// What is known to differ between chips. Everything else was measured on Atlas A2 alone.
struct Rates {
  double cycles_per_us;
  double hbm_read_bytes_per_cycle;  // These three are one core's.
  double l2_read_bytes_per_cycle;
  double write_bytes_per_cycle;
  double hbm_bytes_per_us;  // These two are shared by the cores.
  double l2_bytes_per_us;
  double l2_bytes;
  double copy_cycles;  // The least for an instruction.
};

// From the ini, but for the shared rates (case 7b, and the text of its sample) and case 6's copy.
constexpr Rates kAtlasA2{1850, 32, 110, 64, 1.49e6, 5.2e6, 192 << 20, 21};
// From Ascend310P3.ini, with the shared rates those of its 8 cores together. No timing is
// published.
constexpr Rates kAscend310P{1060, 17, 114, 17, 8 * 17 * 1060, 8 * 114 * 1060, 16 << 20, 21};
// The clock, HBM, the size of L2 and the copy are from the 950's runs of cases 6 and 7b.
constexpr Rates kAscend950{1650, 32, 110, 64, 1.63e6, 5.2e6, 128 << 20, 39};

inline const Rates& rates() { return On310P() ? kAscend310P : On950() ? kAscend950 : kAtlasA2; }

// Task time less core time: 0.5 us on one core, and the median of the published runs on 48.
constexpr double kLaunchUsOnOneCore = 0.5;
constexpr double kLaunchUsPerFurtherCore = (7.0 - kLaunchUsOnOneCore) / 47;

// --- Scalar pipe ---
// An operation, or the issue of an instruction to another pipe. Case 1 takes 3.8 for each, and the
// tile arithmetic of case 9 takes 4.2 to 4.9. Loops over constants, as in cases 2 to 4, are faster.
constexpr double kScalarInstructionCycles = 4;
constexpr double kMaskSettingCycles = 1;   // The guide's page on reusing masks.
constexpr int kCountFormMaskSettings = 4;  // The same page: mode and mask, set and then restored.
// The least mean time between GetValue or SetValue calls on UB. Case 1 makes three in a row, and
// spends 27 cycles more than the nominal one for each operation.
constexpr double kScalarAccessCycles = 9;
constexpr int kScalarAccessesInFlight = 3;
// Assumed, from the length of CANN's TQue methods.
constexpr double kQueueCallCycles = 10 * kScalarInstructionCycles;
constexpr double kTilingLoadCycles =
    kAtlasA2.cycles_per_us;  // The programming guide: about a microsecond.
constexpr double kSyncAllCycles =
    kLaunchUsOnOneCore * kAtlasA2.cycles_per_us;  // Assumed: none is published.

// --- Vector pipe. The rest are cycles per repeat, from Rates, except where named otherwise. ---
constexpr double kVectorStartCycles = 23;  // Fitted to the vector time of case 2.
constexpr double kRepeatCycles = 1;
constexpr double kSlowLanesPerCycle = 32;  // Div, Sqrt, Exp, Ln
constexpr double kMulAddDstCycles = 2;
constexpr double kGatherMaskCycles = 2;
constexpr double kGatherLanesPerCycle = 5;
constexpr double kGatherBlocksCycles = 3;
constexpr double kTreeReduceCycles = 7;
// What a reduction takes to start, in place of kVectorStartCycles. Fitted to case 11.
constexpr double kWholeReduceStartCycles = 90;
constexpr double kBlockReduceStartCycles = 76;
constexpr double kTransposeCycles = 2;  // 16 blocks; half as long for 8-bit, which reads half.
// The bank conflict sample: a write that meets the next repeat's read holds it up for a cycle.
constexpr double kReadWriteConflictCycles = 2;
constexpr int kSinusoidInstructions = 30;  // Counted in CANN's implementation of Sin.

// --- DMA of one core ---
constexpr double kMemoryLatencyCycles = 180;  // Fitted to the MTE2 and MTE3 times of case 2.
// The least for a burst. Case 7a only shows that it is at most 8.3, so this errs on the slow side.
constexpr double kBurstCycles = 8;

// --- Memory shared by the cores ---
constexpr double kMisalignedBurstFactor = 1.28;  // Fitted to case 8.
constexpr double kUncachedRereadFactor = 1.51;   // Fitted to case 12b.
// A 512-byte line serves one core at a time. For every other core that starts a copy on the same
// line meanwhile, a copy waits one turn there, and then a little at each line that it visits.
constexpr double kLineTurnCycles = kSectorBytes / kAtlasA2.l2_read_bytes_per_cycle;
constexpr double kSharedLineCycles = 0.2;  // Fitted to case 12a.
// The least time from one core's use of a line to another core's, for reads, writes and atomic
// adds alike. Fitted to case 13, which has only reads.
constexpr double kLineHandoverCycles = 148;

}  // namespace AscendC::Sim::Model
