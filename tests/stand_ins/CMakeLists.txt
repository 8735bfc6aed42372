# A file system that has stopped answering, and a process that hangs in exec. They are preloaded, so
# they must do without sanitizers.
add_library(hung_mount MODULE hung_mount.cpp)
add_library(stuck_exec MODULE stuck_exec.cpp)
set_target_properties(hung_mount stuck_exec PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins)

# i915, xe and tracefs, behind the C library's calls.
add_library(intel_kernel MODULE intel_kernel.cpp)
target_link_libraries(intel_kernel PRIVATE accelstat_collectors)
# DRM clients on a real /proc.
add_library(drm_clients MODULE drm_clients.cpp)
target_link_libraries(drm_clients PRIVATE accelstat_collectors)
set_target_properties(drm_clients intel_kernel PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins)

# NVIDIA's DOCA, under its real sonames.
function(doca_library target name folder)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE fmt::fmt tl::expected Threads::Threads)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION 2
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins/${folder})
endfunction()

doca_library(doca_common doca_common doca doca_common.cpp
  ../../common/base/file.cpp
  ../../common/base/result.cpp
  ../../common/base/text.cpp
  ../../collectors/simulated/doca_library.cpp
  ../../collectors/simulated/dpa_card.cpp
  ../../collectors/simulated/shared_memory.cpp)
doca_library(doca_telemetry doca_telemetry doca doca_telemetry.cpp)
target_link_libraries(doca_telemetry PRIVATE doca_common)
doca_library(old_doca_telemetry doca_telemetry old_doca doca_telemetry.cpp)
target_compile_definitions(old_doca_telemetry PRIVATE BEFORE_DOCA_3)

add_executable(dpa_workload ../system/dpa_workload.cpp)
target_link_libraries(dpa_workload PRIVATE doca_common fmt::fmt tl::expected)
target_include_directories(dpa_workload PRIVATE ${PROJECT_SOURCE_DIR})

# ROCm's and CUDA's libraries, and a program that uses them. Like the probes, they have no sanitizers.
function(as_a_vendor_builds target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins/gpu
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins/gpu)
endfunction()

function(gpu_library target name version)
  add_library(${target} SHARED ${target}.cpp)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
  as_a_vendor_builds(${target})
endfunction()

gpu_library(rocprofiler_sdk rocprofiler-sdk 1)
gpu_library(trace_decoder rocprof-trace-decoder 0)
gpu_library(cuda_driver cuda 1)

function(cupti_library target release folder)
  math(EXPR major "${release} / 1000")
  add_library(${target} SHARED cupti.cpp)
  as_a_vendor_builds(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME cupti SOVERSION ${major}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins/${folder})
  target_compile_definitions(${target} PRIVATE CUPTI_RELEASE=${release})
  target_link_libraries(${target} PRIVATE cuda_driver)
endfunction()

cupti_library(cupti 13000 gpu)
cupti_library(cupti_12_4 12040 gpu/cuda-12.4)
cupti_library(cupti_12_8 12080 gpu/cuda-12.8)
cupti_library(cupti_renamed 12080 gpu)
set_target_properties(cupti_renamed PROPERTIES OUTPUT_NAME cupti-renamed) # as in some wheels
gpu_library(framework framework 0)
target_link_libraries(framework PRIVATE cupti_12_8)
# With an RPATH, its own CUPTI comes before the one on LD_LIBRARY_PATH.
target_link_options(framework PRIVATE LINKER:--disable-new-dtags)

gpu_library(nvml nvidia-ml 1)
target_sources(nvml PRIVATE nvml_memory.cpp nvml_sensors.cpp)
add_library(old_nvml SHARED nvml.cpp)
as_a_vendor_builds(old_nvml)
set_target_properties(old_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins/gpu/old-driver)
add_executable(gpu_workload gpu_workload.cpp)
as_a_vendor_builds(gpu_workload)
set_target_properties(gpu_workload PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(gpu_workload rocprofiler_sdk cupti cupti_12_4 cupti_renamed framework
  accelstat-cuda accelstat-rocm)

gpu_library(nvtx_tool nvtx-tool 0)
add_executable(ranges_workload ranges_workload.cpp)
target_link_libraries(ranges_workload PRIVATE ranges)
target_compile_options(ranges_workload PRIVATE -O0)

add_custom_target(stand_ins DEPENDS drm_clients hung_mount intel_kernel doca_telemetry old_doca_telemetry
  gpu_workload nvml nvtx_tool old_nvml ranges_workload stuck_exec trace_decoder)
