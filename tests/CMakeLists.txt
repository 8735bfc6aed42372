find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
include(Catch)

add_subdirectory(fuzz)
add_subdirectory(stand_ins)

# Only this file knows the folders, so that ccache can reuse the others in any checkout.
add_library(test_files STATIC support/files.cpp)
target_link_libraries(test_files PRIVATE accelstat_common)
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR | emulator)
target_compile_definitions(test_files PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  BINARY_DIR="${PROJECT_BINARY_DIR}" EMULATOR="${emulator}")
file(WRITE ${PROJECT_BINARY_DIR}/sanitizers "${ACCELSTAT_SANITIZE}")

add_library(tsan_signals OBJECT support/tsan_signals.cpp)
if(ACCELSTAT_SANITIZE MATCHES thread)
  target_sources(accelstat PRIVATE $<TARGET_OBJECTS:tsan_signals>)
endif()

# What needs no Catch2, and so also serves the benchmarks and the hardware test.
add_library(test_tools STATIC support/client.cpp support/process.cpp support/scrape.cpp)
target_link_libraries(test_tools PUBLIC accelstat_daemon test_files PkgConfig::deflate)
target_compile_options(test_tools PRIVATE -O0)

add_library(test_support OBJECT support/daemon.cpp support/main.cpp support/timeline.cpp)
target_link_libraries(test_support PUBLIC test_tools Catch2::Catch2 nlohmann_json::nlohmann_json
  rapidcheck)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_link_libraries(test_support PUBLIC Catch2::Catch2WithMain)
endif()
target_compile_options(test_support PUBLIC -O0)  # they compile in a third of the time

function(accelstat_tests label)
  add_executable(${label}_tests ${ARGN})
  target_link_libraries(${label}_tests PRIVATE test_support)
  accelstat_unity(${label}_tests collectors)
  catch_discover_tests(${label}_tests PROPERTIES
    LABELS ${label} TIMEOUT 400 SKIP_REGULAR_EXPRESSION "SKIPPED: needs")
endfunction()

accelstat_tests(unit
  base/lines_test.cpp
  base/text_test.cpp
  collectors/allocations_test.cpp
  collectors/cuda/busy_time_test.cpp
  collectors/dpa/cumulative_test.cpp
  collectors/dpa/tracer_test.cpp
  collectors/drm/job_history_test.cpp
  collectors/drm/discovery_test.cpp
  collectors/drm/fdinfo_test.cpp
  collectors/drm/fdinfo_text_test.cpp
  collectors/drm/jobs_test.cpp
  collectors/drm/memory_test.cpp
  collectors/drm/oa_test.cpp
  collectors/host/probe_hub_test.cpp
  collectors/host/tasks_test.cpp
  collectors/host/tracefs_test.cpp
  collectors/host/workloads_test.cpp
  collectors/kfd_test.cpp
  collectors/ranges_test.cpp
  collectors/sensors/collector_test.cpp
  collectors/sensors/readers_test.cpp
  collectors/sqtt/captures_test.cpp
  collectors/sqtt/decoder_test.cpp
  collectors/sqtt/folder_collector_test.cpp
  collectors/sqtt/live_collector_test.cpp
  collectors/sqtt/names_test.cpp
  collectors/timeline_test.cpp
  config/configuration_test.cpp
  config/web_test.cpp
  daemon/activity_test.cpp
  daemon/device_test.cpp
  daemon/ledger_property_test.cpp
  daemon/ledger_test.cpp
  daemon/metrics_test.cpp
  daemon/new_vendor_test.cpp
  daemon/suspensions_test.cpp
  daemon/usage_test.cpp
  docs_test.cpp
  e2e/atrace_test.cpp
  e2e/gpu_replay_test.cpp
  golden/scrape_test.cpp
  layers_test.cpp)
add_dependencies(unit_tests accelstat)

accelstat_tests(threaded
  collectors/host/descriptor_scan_test.cpp
  collectors/host/proc_test.cpp
  daemon/fleet_test.cpp
  daemon/server_test.cpp
  probes/reporter_test.cpp
  ../probes/client/link.cpp
  ../probes/client/reporter.cpp)
target_link_libraries(threaded_tests PRIVATE OpenSSL::Crypto)

# These only drive built programs, which may be another build's: see binary_dir().
accelstat_tests(e2e
  e2e/allocations_test.cpp
  e2e/blind_test.cpp
  e2e/chart_test.cpp
  e2e/control_test.cpp
  e2e/daemon_test.cpp
  e2e/dpa_test.cpp
  e2e/endurance_test.cpp
  e2e/faults_test.cpp
  e2e/gpu_test.cpp
  e2e/intel_test.cpp
  e2e/kernel_names_test.cpp
  e2e/kfd_test.cpp
  e2e/live_sqtt_test.cpp
  e2e/looking_test.cpp
  e2e/mig_storm_test.cpp
  e2e/mig_test.cpp
  e2e/nvidia_memory_test.cpp
  e2e/nvidia_sensors_test.cpp
  e2e/nvidia_test.cpp
  e2e/owners_test.cpp
  e2e/polls_test.cpp
  e2e/presence_test.cpp
  e2e/probe_harm_test.cpp
  e2e/probe_socket_test.cpp
  e2e/probe_storm_test.cpp
  e2e/probes_test.cpp
  e2e/prometheus_test.cpp
  e2e/ranges_test.cpp
  e2e/record_test.cpp
  e2e/replay_test.cpp
  e2e/rules_test.cpp
  e2e/storm_test.cpp
  e2e/surroundings_test.cpp
  e2e/systemd_test.cpp
  e2e/timeline_test.cpp
  e2e/web_test.cpp
  golden/commands_test.cpp
  golden/probe_bytes_test.cpp)
target_link_libraries(e2e_tests PRIVATE OpenSSL::Crypto)
add_dependencies(e2e_tests accelstat stand_ins)

add_executable(hardware_test EXCLUDE_FROM_ALL hardware/main.cpp hardware/nvml_log.cpp hardware/rig.cpp)
target_link_libraries(hardware_test PRIVATE test_tools)
target_compile_options(hardware_test PRIVATE -O0)
add_dependencies(hardware_test accelstat)

add_executable(benchmarks
  bench/dpa_bench.cpp
  bench/exporter.cpp
  bench/fdinfo_bench.cpp
  bench/main.cpp
  bench/node_bench.cpp
  bench/oa_bench.cpp
  bench/probe_bench.cpp
  bench/ranges_bench.cpp
  bench/scaling_bench.cpp
  bench/scrape_bench.cpp
  bench/sqtt_bench.cpp
  bench/whole_node_bench.cpp)
target_link_libraries(benchmarks PRIVATE test_tools OpenSSL::Crypto ranges)
target_compile_options(benchmarks PRIVATE -O3)  # the baselines' loops are here
accelstat_unity(benchmarks)
add_dependencies(benchmarks accelstat drm_clients gpu_workload nvml)

# The baseline exporter lies beside the reference data, and is built as its header says.
set(reference_data "$ENV{ACCELSTAT_REFERENCE_DATA}")
if(NOT reference_data)
  set(reference_data ../shared/data)
endif()
get_filename_component(stock ${reference_data}/../bench/stock_exporter.cpp ABSOLUTE
  BASE_DIR ${PROJECT_SOURCE_DIR})
if(EXISTS ${stock})
  add_executable(stock_exporter ${stock})
  target_compile_options(stock_exporter PRIVATE -O2)
  target_link_libraries(stock_exporter PRIVATE prometheus-cpp-pull PkgConfig::prometheus)
  add_dependencies(benchmarks stock_exporter)
  set_target_properties(stock_exporter PROPERTIES EXCLUDE_FROM_ALL ON UNITY_BUILD OFF)
endif()
