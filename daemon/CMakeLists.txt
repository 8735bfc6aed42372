file(READ http/status_page.html status_page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS http/status_page.html)
configure_file(http/status_page.cpp.in status_page.cpp @ONLY)

accelstat_library(accelstat_daemon
  UNITY cli devices
  HOT export/totals_text.cpp ledger/*.cpp
  EXCEPT main.cpp)
target_sources(accelstat_daemon PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/status_page.cpp)
target_link_libraries(accelstat_daemon
  PUBLIC accelstat_collectors accelstat_config PkgConfig::prometheus Threads::Threads
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::crypt
          PkgConfig::deflate spdlog::spdlog)
set_source_files_properties(system/version.cpp PROPERTIES
  COMPILE_DEFINITIONS ACCELSTAT_VERSION="${PROJECT_VERSION}")

add_executable(accelstat main.cpp)
target_link_libraries(accelstat PRIVATE accelstat_daemon)
accelstat_strict(accelstat)
add_dependencies(accelstat accelstat-cuda accelstat-rocm ranges)
