// The rest of the functions that torch_npu looks for. Their arguments are never read, so they are
// defined without CANN's declarations.
#include <cstdio>
#include <cstdlib>

// Calls with nothing to do on a device that is always idle and is not profiled.
#define SUCCEEDS(name) \
  extern "C" int name() { return 0; }

// Calls that must exist for torch_npu to load. Not all of them return a status, so none can fail.
#define ABORTS(name)                                                        \
  extern "C" void name() {                                                  \
    std::fputs("the simulated NPU does not implement " #name "\n", stderr); \
    std::abort();                                                           \
  }

// clang-format off
SUCCEEDS(HcclSetConfig) SUCCEEDS(MsprofGetHashId) SUCCEEDS(MsprofRegisterCallback)
SUCCEEDS(MsprofReportAdditionalInfo) SUCCEEDS(MsprofReportApi) SUCCEEDS(MsprofReportCompactInfo)
SUCCEEDS(MsprofSysCycleTime) SUCCEEDS(aclAppLog) SUCCEEDS(aclFinalize)
SUCCEEDS(aclGetDeviceCapability) SUCCEEDS(aclInit) SUCCEEDS(aclrtCtxSetSysParamOpt)
SUCCEEDS(aclrtDeviceEnablePeerAccess) SUCCEEDS(aclrtGetSysParamOpt) SUCCEEDS(aclrtRecordEvent)
SUCCEEDS(aclrtResetDevice) SUCCEEDS(aclrtResetEvent) SUCCEEDS(aclrtSetDeviceSatMode)
SUCCEEDS(aclrtSetOpExecuteTimeOut) SUCCEEDS(aclrtSetSysParamOpt) SUCCEEDS(aclrtStreamWaitEvent)
SUCCEEDS(aclrtSynchronizeEvent)

ABORTS(aclCreateDataBuffer) ABORTS(aclCreateTensorDesc) ABORTS(aclDestroyDataBuffer)
ABORTS(aclDestroyTensorDesc) ABORTS(aclGetTensorDescDimV2) ABORTS(aclGetTensorDescFormat)
ABORTS(aclGetTensorDescNumDims) ABORTS(aclGetTensorDescType) ABORTS(aclSetTensorDescName)
ABORTS(aclSetTensorFormat) ABORTS(aclSetTensorPlaceMent) ABORTS(aclSetTensorShape)
ABORTS(aclmdlFinalizeDump) ABORTS(aclmdlInitDump) ABORTS(aclmdlSetDump)
ABORTS(aclopCompileAndExecute) ABORTS(aclopCreateAttr) ABORTS(aclopDestroyAttr)
ABORTS(aclopSetAttrBool) ABORTS(aclopSetAttrDataType) ABORTS(aclopSetAttrFloat)
ABORTS(aclopSetAttrInt) ABORTS(aclopSetAttrListBool) ABORTS(aclopSetAttrListFloat)
ABORTS(aclopSetAttrListInt) ABORTS(aclopSetAttrListListInt) ABORTS(aclopSetAttrString)
ABORTS(aclrtBinaryGetFunction) ABORTS(aclrtBinaryLoadFromData) ABORTS(aclrtDeviceGetBareTgid)
ABORTS(aclrtFreePhysical) ABORTS(aclrtGetFunctionAddr) ABORTS(aclrtMallocPhysical)
ABORTS(aclrtMapMem) ABORTS(aclrtMemExportToShareableHandle)
ABORTS(aclrtMemImportFromShareableHandle) ABORTS(aclrtMemSetPidToShareableHandle)
ABORTS(aclrtProcessReport) ABORTS(aclrtReleaseMemAddress) ABORTS(aclrtReserveMemAddress)
ABORTS(aclrtUnmapMem) ABORTS(rtDevBinaryRegister) ABORTS(rtFunctionRegister)
ABORTS(rtGetC2cCtrlAddr) ABORTS(rtKernelLaunch)
