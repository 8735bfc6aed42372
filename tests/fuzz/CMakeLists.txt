# Of the daemon, only what parses: the rest would double the time to build.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL devices.cpp intel.cpp main.cpp probes.cpp texts.cpp)
target_link_libraries(fuzz_targets PUBLIC accelstat_config nlohmann_json::nlohmann_json)
accelstat_unity_by_folder(fuzz_targets)

if(ACCELSTAT_SANITIZE MATCHES fuzzer)
  set(parsers activity/rates
    cli/columns cli/console cli/recording_folder cli/terminal cli/top_table
    control/holds control/protocol devices/recorder devices/worker
    http/gzip http/passwords ledger/label_set ledger/ledger ledger/series_budget ledger/series_table
    version ../collectors/probes/ranges/settings ../tests/support/files)
  list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/daemon/\\0.cpp")
  add_executable(fuzz ${parsers})
  target_compile_definitions(fuzz PRIVATE ACCELSTAT_VERSION="" EMULATOR=""
    SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}")
  target_link_libraries(fuzz PRIVATE fuzz_targets OpenSSL::Crypto PkgConfig::crypt PkgConfig::deflate)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  accelstat_unity_by_folder(fuzz)
endif()
