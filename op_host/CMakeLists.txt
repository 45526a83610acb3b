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

# That told op_build the chips, and it then declares every op for each of them, whatever its OpDef
# says. A run without them replaces those files. CANN 9 has JOIN_OP_DEF for this, but 8.5 does not,
# and 8.5 also lets a crash of op_build pass.
set(ENV{OPS_PRODUCT_NAME} "${ASCEND_COMPUTE_UNIT}")
execute_process(
  COMMAND ${ASCEND_CANN_PACKAGE_PATH}/tools/opbuild/op_build
          ${ASCEND_AUTOGEN_PATH}/libascend_all_ops.so ${ASCEND_AUTOGEN_PATH}
  RESULT_VARIABLE status)
if(NOT status STREQUAL "0")
  message(FATAL_ERROR "CANN's op_build failed: ${status}")
endif()
file(GLOB aclnn_sources ${ASCEND_AUTOGEN_PATH}/aclnn_*.cpp)

npu_op_library(cust_optiling TILING ${definitions})
npu_op_library(cust_opapi ACLNN ${aclnn_sources})
npu_op_library(cust_op_proto GRAPH ${definitions} ${ASCEND_AUTOGEN_PATH}/op_proto.cc)
npu_op_package_add(${PROJECT_NAME} LIBRARY cust_optiling cust_opapi cust_op_proto)
