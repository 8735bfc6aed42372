find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
include(Catch)

# Stands in for a file system that has stopped answering.
add_library(hung_mount MODULE e2e/hung_mount.cpp)
set_target_properties(hung_mount PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(test_support OBJECT
  support/client.cpp
  support/files.cpp
  support/main.cpp
  support/process.cpp
  support/scrape.cpp)
target_link_libraries(test_support PUBLIC
  accelstat_daemon Catch2::Catch2 nlohmann_json::nlohmann_json PkgConfig::deflate rapidcheck)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_link_libraries(test_support PUBLIC Catch2::Catch2WithMain)
endif()
target_compile_options(test_support PUBLIC -O0)  # they compile in a third of the time
# Only one file has these, so that ccache can reuse the others in any checkout.
set_source_files_properties(support/files.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

function(accelstat_tests label)
  add_executable(${label}_tests ${ARGN})
  target_link_libraries(${label}_tests PRIVATE test_support)
  catch_discover_tests(${label}_tests PROPERTIES
    LABELS ${label} TIMEOUT 180 SKIP_REGULAR_EXPRESSION "SKIPPED: needs")
endfunction()

accelstat_tests(unit
  base/text_test.cpp
  collectors/sqtt/captures_test.cpp
  collectors/sqtt/decoder_test.cpp
  collectors/sqtt/folder_collector_test.cpp
  collectors/sqtt/names_test.cpp
  config/configuration_test.cpp
  daemon/device_test.cpp
  daemon/ledger_property_test.cpp
  daemon/ledger_test.cpp
  daemon/metrics_test.cpp
  docs_test.cpp)
add_dependencies(unit_tests accelstat)

accelstat_tests(threaded
  daemon/fleet_test.cpp
  daemon/server_test.cpp
  e2e/daemon_test.cpp
  e2e/prometheus_test.cpp
  e2e/replay_test.cpp)
add_dependencies(threaded_tests accelstat hung_mount)

add_executable(benchmarks bench/main.cpp bench/sqtt_bench.cpp support/files.cpp)
target_link_libraries(benchmarks PRIVATE accelstat_daemon OpenSSL::Crypto)
