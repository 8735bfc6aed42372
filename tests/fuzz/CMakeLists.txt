add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL devices.cpp intel.cpp main.cpp probes.cpp texts.cpp)
target_link_libraries(fuzz_targets PUBLIC accelstat_daemon nlohmann_json::nlohmann_json)
accelstat_unity(fuzz_targets)

if(ACCELSTAT_SANITIZE MATCHES fuzzer)
  add_executable(fuzz ../../probes/ranges/settings.cpp)
  target_link_libraries(fuzz PRIVATE fuzz_targets test_files)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
