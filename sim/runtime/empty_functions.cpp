// The rest of the functions that torch_npu looks for. Their arguments are never read, so they are
// defined without CANN's declarations.
#include <stdexcept>

#define DOES_NOTHING(name) \
  extern "C" long name() { return 0; }

// Not all of these return a status, and their callers are C++.
#define THROWS(name) \
  extern "C" void name() { throw std::runtime_error("the simulated NPU has no " #name); }

// clang-format off
// A device that is always idle and is not profiled has nothing to do for these.
DOES_NOTHING(HcclSetConfig) DOES_NOTHING(MsprofGetHashId) DOES_NOTHING(MsprofRegisterCallback)
DOES_NOTHING(MsprofReportAdditionalInfo) DOES_NOTHING(MsprofReportApi)
DOES_NOTHING(MsprofReportCompactInfo) DOES_NOTHING(MsprofSysCycleTime) DOES_NOTHING(aclAppLog)
DOES_NOTHING(aclFinalize) DOES_NOTHING(aclGetDeviceCapability) DOES_NOTHING(aclInit)
DOES_NOTHING(aclrtCtxSetSysParamOpt) DOES_NOTHING(aclrtDeviceEnablePeerAccess)
DOES_NOTHING(aclrtGetSysParamOpt) DOES_NOTHING(aclrtRecordEvent) DOES_NOTHING(aclrtResetDevice)
DOES_NOTHING(aclrtResetEvent) DOES_NOTHING(aclrtSetDeviceSatMode)
DOES_NOTHING(aclrtSetOpExecuteTimeOut) DOES_NOTHING(aclrtSetSysParamOpt)
DOES_NOTHING(aclrtSetStreamOverflowSwitch) DOES_NOTHING(aclrtStreamWaitEvent) DOES_NOTHING(aclrtSynchronizeEvent)

// Lacking a built-in op, torch_npu describes the call with these for aclopCompileAndExecute.
DOES_NOTHING(aclCreateDataBuffer) DOES_NOTHING(aclCreateTensorDesc)
DOES_NOTHING(aclDestroyDataBuffer) DOES_NOTHING(aclDestroyTensorDesc)
DOES_NOTHING(aclSetTensorDescName) DOES_NOTHING(aclSetTensorFormat)
DOES_NOTHING(aclSetTensorPlaceMent) DOES_NOTHING(aclSetTensorShape) DOES_NOTHING(aclopCreateAttr)
DOES_NOTHING(aclopDestroyAttr) DOES_NOTHING(aclopSetAttrBool) DOES_NOTHING(aclopSetAttrDataType)
DOES_NOTHING(aclopSetAttrFloat) DOES_NOTHING(aclopSetAttrInt) DOES_NOTHING(aclopSetAttrListBool)
DOES_NOTHING(aclopSetAttrListFloat) DOES_NOTHING(aclopSetAttrListInt)
DOES_NOTHING(aclopSetAttrListListInt) DOES_NOTHING(aclopSetAttrString)
DOES_NOTHING(aclSetCompileopt) DOES_NOTHING(aclSetTensorConst) DOES_NOTHING(aclSetTensorStorageFormat)

// These only have to exist for torch_npu to load.
THROWS(aclGetTensorDescDimV2) THROWS(aclGetTensorDescFormat) THROWS(aclGetTensorDescNumDims)
THROWS(aclGetTensorDescType) THROWS(aclmdlFinalizeDump) THROWS(aclmdlInitDump) THROWS(aclmdlSetDump)
THROWS(aclrtBinaryGetFunction) THROWS(aclrtBinaryLoadFromData)
THROWS(aclrtDeviceGetBareTgid) THROWS(aclrtFreePhysical) THROWS(aclrtGetFunctionAddr)
THROWS(aclrtMallocPhysical) THROWS(aclrtMapMem) THROWS(aclrtMemExportToShareableHandle)
THROWS(aclrtMemImportFromShareableHandle) THROWS(aclrtMemSetPidToShareableHandle)
THROWS(aclrtProcessReport) THROWS(aclrtReleaseMemAddress) THROWS(aclrtReserveMemAddress)
THROWS(aclrtUnmapMem) THROWS(rtDevBinaryRegister) THROWS(rtFunctionRegister)
THROWS(rtGetC2cCtrlAddr) THROWS(rtKernelLaunch)
