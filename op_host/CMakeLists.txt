set(CMAKE_CXX_STANDARD 17)
include_directories(${PROJECT_SOURCE_DIR})
file(GLOB definitions *.cpp)

# CANN 8.5 refuses an OpDef that names a chip it does not know, even if that chip is not built.
if(NOT ascend950 IN_LIST ASCEND_COMPUTE_UNIT)
  set(chip_options -DTAO_WITHOUT_950)
endif()

# Compiles the OpDefs at once, outside CMake's targets, and writes the aclnn sources from them.
npu_op_code_gen(
  SRC ${definitions}
  PACKAGE ${PROJECT_NAME}
  OUT_DIR ${ASCEND_AUTOGEN_PATH}
  COMPILE_OPTIONS -std=c++${CMAKE_CXX_STANDARD} -I${PROJECT_SOURCE_DIR} ${chip_options})
file(GLOB aclnn_sources ${ASCEND_AUTOGEN_PATH}/aclnn_*.cpp)

npu_op_library(cust_optiling TILING ${definitions})
npu_op_library(cust_opapi ACLNN ${aclnn_sources})
npu_op_library(cust_op_proto GRAPH ${definitions} ${ASCEND_AUTOGEN_PATH}/op_proto.cc)
npu_op_package_add(${PROJECT_NAME} LIBRARY cust_optiling cust_opapi cust_op_proto)
