// The type-erased calls through which a kernel drives the engine. Each acts on the running core.
#pragma once

#include "types.h"

namespace AscendC::Sim {

// Where the kernel made a call. As a default argument, Here() names the caller.
struct Site {
  const char* file;
  int line;
  const char* api;

  static constexpr Site Here(const char* api, const char* file = __builtin_FILE(),
                             int line = __builtin_LINE()) {
    return {file, line, api};
  }
};
#define ASCENDC_SIM_SITE(api) const ::AscendC::Sim::Site& site = ::AscendC::Sim::Site::Here(#api)

enum class Type : uint8_t {
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kHalf,
  kBfloat16,
  kInt32,
  kUint32,
  kFloat,
  kInt64,
  kUint64
};

template <typename T>
constexpr Type TypeOf() {
  constexpr bool is_signed = std::is_signed_v<T>;
  if (std::is_same_v<T, half>) return Type::kHalf;
  if (std::is_same_v<T, bfloat16_t>) return Type::kBfloat16;
  if (std::is_same_v<T, float>) return Type::kFloat;
  if (sizeof(T) == 1) return is_signed ? Type::kInt8 : Type::kUint8;
  if (sizeof(T) == 2) return is_signed ? Type::kInt16 : Type::kUint16;
  if (sizeof(T) == 4) return is_signed ? Type::kInt32 : Type::kUint32;
  return is_signed ? Type::kInt64 : Type::kUint64;
}
template <typename T>
constexpr Type kTypeOf = TypeOf<T>();

template <typename T>
constexpr bool kIsFloating = kIsOneOf<T, half, float>;
template <typename T>
constexpr bool kIsArithmetic = kIsOneOf<T, half, float, int16_t, int32_t>;
template <typename T>
constexpr bool kIs16Or32Bit = sizeof(T) == 2 || sizeof(T) == 4;

template <typename T>
uint64_t BitsOf(const T& value) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  return bits;
}

// An address in UB, with the bounds of the buffer that it came from.
struct Local {
  static constexpr int32_t kUnset = -1;   // A tensor that was never given a buffer.
  static constexpr int32_t kStatic = -2;  // Placed by the kernel itself, without a TPipe.

  uint32_t address = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
  int32_t buffer = kUnset;
};

// An address in GM, with the kernel argument that it came from.
struct Global {
  static constexpr int32_t kNoRegion = -1;

  uint8_t* address = nullptr;
  int32_t region = kNoRegion;
  bool bypass_l2 = false;
};

// A vector operand. Strides are in blocks, and are ignored by the count form.
struct Operand {
  Local tensor;
  Type type;
  int64_t block_stride = DEFAULT_BLK_STRIDE;
  int64_t repeat_stride = DEFAULT_REPEAT_STRIDE;
};

// The lanes that a vector instruction covers.
struct Extent {
  enum Kind : uint8_t {
    kCount,         // The first `low` elements.
    kLeadingLanes,  // The first `low` lanes of each repeat.
    kLaneBits,      // The lanes whose bits are set in `high` and `low`.
    kMaskRegister,  // Whatever SetVectorMask chose.
  };

  Kind kind;
  int64_t repeats;
  uint64_t low;
  uint64_t high;
};

inline Extent Count(int64_t count) { return {Extent::kCount, 1, static_cast<uint64_t>(count), 0}; }

// Stands for both forms of a mask argument, which CANN declares as separate overloads.
struct Mask {
  Mask(uint64_t lanes) : kind(Extent::kLeadingLanes), low(lanes), high(0) {}
  template <typename T, typename = std::enable_if_t<std::is_same_v<T, uint64_t>>>
  Mask(const T* bits) : kind(Extent::kLaneBits), low(bits[0]), high(bits[1]) {}

  template <bool isSetMask = true>
  Extent Repeated(int64_t repeats) const {
    return {isSetMask ? kind : Extent::kMaskRegister, repeats, low, high};
  }

  Extent::Kind kind;
  uint64_t low;
  uint64_t high;
};

// --- The launch ---
int64_t BlockIndex();
int64_t BlockCount();
bool TilingKeyIs(const Site& site, uint64_t key);
void LoadTiling(const Site& site, void* tiling, const uint8_t* source, size_t bytes);
uint8_t* UserWorkspace(uint8_t* workspace);
void DeclareKernelType(const Site& site, bool mixed);
void SyncAllCores(const Site& site);
[[noreturn]] void FailAssertion(const Site& site, const char* condition);

// --- Events, buffers and queues ---
void RaiseFlag(const Site& site, HardEvent event, int64_t id);
void AwaitFlag(const Site& site, HardEvent event, int64_t id);
void Barrier(const Site& site, pipe_t pipe);
TEventID NextEventId(const Site& site, HardEvent event, bool hold);
void ReleaseEventId(const Site& site, HardEvent event, int64_t id);

struct QueueKind {
  TPosition position;
  int32_t depth;
  HardEvent freed;
};
constexpr int32_t kNoQueue = -1;

void OpenPipe(const Site& site, void* pipe);
void ResetPipe(const Site& site);
void ClosePipe(const Site& site, void* pipe);
void* CurrentPipe(const Site& site);
Local NewBuffer(const Site& site, void* pipe, int64_t bytes);
Local BufferPart(const Site& site, const Local& buffer, int64_t offset, int64_t bytes);
int32_t NewQueue(const Site& site, void* pipe, const QueueKind& kind, int64_t buffers,
                 int64_t bytes);
Local Allocate(const Site& site, int32_t queue);
void Enqueue(const Site& site, int32_t queue, const Local& tensor, HardEvent filled);
Local Dequeue(const Site& site, int32_t queue, HardEvent filled);
void Free(const Site& site, int32_t queue, const Local& tensor);
int32_t QueuedCount(const Site& site, int32_t queue);

// --- The scalar unit ---
// Returns the address of the element on the host.
void* AccessLocal(const Site& site, const Local& tensor, int64_t index, uint32_t size, bool write);
int32_t RegionOf(const void* address);
void LoadGlobal(const Site& site, const Global& element, uint32_t size, void* value);
void StoreGlobal(const Site& site, const Global& element, uint32_t size, const void* value);
void FlushScalarCache(const Site& site, const Global& element, CacheLine extent);
int32_t ScalarToInt(float value, RoundMode mode);
uint16_t ScalarToOddHalf(float value);
uint16_t ScalarToBfloat16(float value);

// --- Copies ---
struct Bursts {
  enum Form : uint8_t {
    kBlocks,    // DataCopy: length and gaps in blocks.
    kBytes,     // DataCopyPad with DataCopyParams: length and GM gap in bytes, 16-bit fields.
    kBytesExt,  // The same with DataCopyExtParams: wider fields.
  };

  Form form;
  uint32_t element_size;
  int64_t count;
  int64_t length;
  int64_t source_gap;
  int64_t destination_gap;
};

struct Padding {
  bool fill = false;
  int64_t left = 0;
  int64_t right = 0;
  uint64_t value = 0;
};

enum class Atomic : uint8_t { kNone, kAdd, kMax, kMin };

void CopyIn(const Site& site, const Local& dst, const Global& src, const Bursts& bursts,
            const Padding& padding);
void CopyOut(const Site& site, const Global& dst, const Local& src, const Bursts& bursts);
void CopyWithin(const Site& site, const Local& dst, const Local& src, const Bursts& bursts);
void SetAtomic(const Site& site, Atomic mode, Type type);

// --- Vector instructions ---
enum class Op : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMax,
  kMin,
  kAnd,
  kOr,
  kShiftLeft,
  kShiftRight,
  kMulAddDst,
  kFusedMulAdd,
  kNot,
  kAbs,
  kRelu,
  kSqrt,
  kRsqrt,
  kReciprocal,
  kExp,
  kLn,
  kCopy,
};

void SetMaskMode(MaskMode mode);
void SetMaskBits(uint64_t high, uint64_t low);
void SetDequantScale(float scale);

void Unary(const Site& site, Op op, const Operand& dst, const Operand& src, const Extent& extent);
void Binary(const Site& site, Op op, const Operand& dst, const Operand& src0, const Operand& src1,
            const Extent& extent);
void WithScalar(const Site& site, Op op, const Operand& dst, const Operand& src, uint64_t scalar,
                const Extent& extent);
void Fill(const Site& site, const Operand& dst, uint64_t scalar, const Extent& extent);
void FillIndices(const Site& site, const Operand& dst, uint64_t first, const Extent& extent);
void Convert(const Site& site, const Operand& dst, const Operand& src, RoundMode mode,
             const Extent& extent);

// In these two, a null `src1` selects `scalar`.
void CompareLanes(const Site& site, const Local& dst, const Operand& src0, const Operand* src1,
                  uint64_t scalar, CMPMODE mode, const Extent& extent);
void SelectLanes(const Site& site, const Operand& dst, const Local& bits, const Operand& src0,
                 const Operand* src1, uint64_t scalar, SELMODE mode, const Extent& extent);

struct Compaction {
  const Local* pattern;  // Null selects `built_in_pattern`.
  int64_t built_in_pattern;
  int64_t pattern_repeat_stride;
  bool counted;
  int64_t count;
  int64_t repeats;
};
uint64_t Compact(const Site& site, const Local& dst, const Operand& src,
                 const Compaction& compaction);

void GatherElements(const Site& site, const Operand& dst, const Local& src, const Local& offsets,
                    int64_t base, const Extent& extent);
void ScatterElements(const Site& site, const Local& dst, const Operand& src, const Local& offsets,
                     int64_t base, int64_t count);
void GatherBlocks(const Site& site, const Operand& dst, const Local& src, const Local& offsets,
                  int64_t repeats);
void SpreadToBlocks(const Site& site, const Operand& dst, const Local& src, int64_t repeats);

struct BlockTranspose {
  uint32_t element_size;
  bool dst_high_half;
  bool src_high_half;
  int64_t repeats;
  int64_t dst_repeat_stride;
  int64_t src_repeat_stride;
  bool bare_addresses = true;  // False for Transpose, whose operands are tensors.
};
void TransposeBlocks(const Site& site, const uint64_t* dst, const uint64_t* src,
                     const BlockTranspose& transpose);
void TransposeTile(const Site& site, const Local& dst, const Local& src);

struct ImageShape {
  int64_t batch;
  int64_t channels;
  int64_t pixels;
};
void TransposeImage(const Site& site, const Operand& dst, const Local& src, const Local& scratch,
                    const ImageShape& shape, TransposeType type);

enum class Reduction : uint8_t { kSum, kMax, kMin };
// In these three, the destination's repeat stride counts results of one repeat.
void ReducePairs(const Site& site, const Operand& dst, const Operand& src, const Extent& extent);
void ReduceBlocks(const Site& site, Reduction reduction, const Operand& dst, const Operand& src,
                  const Extent& extent);
void ReduceRepeats(const Site& site, Reduction reduction, const Operand& dst, const Operand& src,
                   ReduceOrder order, const Extent& extent);
void ReduceAll(const Site& site, Reduction reduction, const Local& dst, const Operand& src,
               const Local& scratch, bool with_index, const Extent& extent);

// --- Debugging ---
// One argument of printf, or one element of a tensor.
struct Printable {
  Type type;
  uint64_t bits;
};
void Print(const char* format, const Printable* arguments, size_t count);
void DumpLocal(const Site& site, const Operand& tensor, uint32_t label, uint32_t count);
void DumpGlobal(const Site& site, const Global& tensor, Type type, uint32_t label, uint32_t count);

// --- Library routines. A null `scratch` borrows the UB above the last buffer. ---
struct Matrix {
  int64_t rows;
  int64_t columns;
};
void BroadcastMatrix(const Site& site, const Operand& dst, const Local& src, const Local* scratch,
                     const Matrix& to, const Matrix& from, bool along_rows);
void Sinusoid(const Site& site, bool cosine, const Operand& dst, const Local& src,
              const Local* scratch, bool reuse_source, int64_t count);

}  // namespace AscendC::Sim
