// Every constant of the timing model (Ascend 910B1), with its source. They follow the vendor's
// published figures and are never changed to make a kernel look faster.
//
// "Case n" is a row of the table in docs/simulator.md, which `make calibrate` prints. "ini" is
// Ascend910B1.ini in CANN's platform_config. "Rates" is the appendix on the theoretical
// performance of vector instructions in asc-devkit's API reference.
#pragma once

namespace AscendC::Sim::Model {

constexpr double kCyclesPerUs = 1850;  // ini

// Task time less core time: 0.5 us on one core, and the median of the published runs on 48.
constexpr double kLaunchUsOnOneCore = 0.5;
constexpr double kLaunchUsPerFurtherCore = (7.0 - kLaunchUsOnOneCore) / 47;

// --- Scalar pipe ---
constexpr double kScalarOperationCycles = 1;  // Rates: every listed scalar instruction.
constexpr double kIssueCycles = 1;            // Case 2 spends 26 scalar cycles on 12 and a loop.
constexpr double kScalarAccessCycles = 9;     // Fitted to case 1.
constexpr double kQueueCallCycles = 10;       // Assumed, from the length of CANN's TQue methods.
constexpr double kTilingLoadCycles = kCyclesPerUs;  // The programming guide: about a microsecond.
constexpr double kSyncAllCycles = kLaunchUsOnOneCore * kCyclesPerUs;  // Assumed: none is published.

// --- Vector pipe. The rest are cycles per repeat, from Rates, except where named otherwise. ---
constexpr double kVectorStartCycles = 23;  // Fitted to the vector time of case 2.
constexpr double kRepeatCycles = 1;
constexpr double kSlowLanesPerCycle = 32;  // Div, Sqrt, Exp, Ln
constexpr double kMulAddDstCycles = 2;
constexpr double kGatherMaskCycles = 2;
constexpr double kGatherLanesPerCycle = 5;
constexpr double kGatherBlocksCycles = 3;
constexpr double kTreeReduceCycles = 7;
constexpr double kTransposeCycles = 2;  // 16 blocks; half as long for 8-bit, which reads half.
// The bank conflict sample: a write that meets the next repeat's read holds it up for a cycle.
constexpr double kReadWriteConflictCycles = 2;
constexpr int kSinusoidInstructions = 30;  // Counted in CANN's implementation of Sin.

// --- DMA of one core ---
constexpr double kHbmReadBytesPerCycle = 32;  // ini
constexpr double kL2ReadBytesPerCycle = 110;  // ini
constexpr double kWriteBytesPerCycle = 64;    // ini
constexpr double kMemoryLatencyCycles = 180;  // Fitted to the MTE2 and MTE3 times of case 2.
constexpr double kCopyCycles = 21;            // The least for an instruction. Fitted to case 6.
// The least for a burst. Case 7a only shows that it is at most 8.3, so this errs on the slow side.
constexpr double kBurstCycles = 8;

// --- Memory shared by the cores ---
constexpr double kHbmBytesPerCycle = 1.49e6 / kCyclesPerUs;  // Fitted to case 7b.
constexpr double kL2BytesPerCycle = 5.2e6 / kCyclesPerUs;    // The DataCopy sample's text.
constexpr double kL2Bytes = 192.0 * 1024 * 1024;             // ini
constexpr double kMisalignedBurstFactor = 1.28;              // Fitted to case 8.

}  // namespace AscendC::Sim::Model
