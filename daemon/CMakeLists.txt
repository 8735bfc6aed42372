file(READ http/status_page.html status_page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS http/status_page.html)
configure_file(http/status_page.cpp.in status_page.cpp @ONLY)

accelstat_library(accelstat_daemon
  ${CMAKE_CURRENT_BINARY_DIR}/status_page.cpp
  activity/monitor.cpp
  activity/rates.cpp
  chart.cpp
  cli/child.cpp
  cli/columns.cpp
  cli/command_line.cpp
  cli/console.cpp
  cli/control.cpp
  cli/copy_probes.cpp
  cli/diagnosis.cpp
  cli/doctor.cpp
  cli/record.cpp
  cli/recording_folder.cpp
  cli/recordings.cpp
  cli/replay.cpp
  cli/results.cpp
  cli/stat.cpp
  cli/terminal.cpp
  cli/top.cpp
  cli/top_table.cpp
  cli/totals_json.cpp
  cli/totals_table.cpp
  cli/visit.cpp
  control/controller.cpp
  control/holds.cpp
  control/protocol.cpp
  control/server.cpp
  control/socket.cpp
  daemon.cpp
  devices/device.cpp
  devices/device_thread.cpp
  devices/discovery.cpp
  devices/fleet.cpp
  devices/recorder.cpp
  devices/runner.cpp
  devices/sources.cpp
  devices/worker.cpp
  http/gate.cpp
  http/gzip.cpp
  http/listener.cpp
  http/passwords.cpp
  http/policy.cpp
  http/routes.cpp
  http/server.cpp
  http/tls.cpp
  log.cpp
  metrics/catalog.cpp
  metrics/families.cpp
  metrics/own_usage.cpp
  metrics/page.cpp
  probe_service.cpp
  runtime_directory.cpp
  systemd.cpp
  timeline.cpp
  unix_socket.cpp
  version.cpp)
accelstat_unity(accelstat_daemon cli devices)
accelstat_hot_sources(accelstat_daemon
  ledger/label_set.cpp
  ledger/ledger.cpp
  ledger/series_budget.cpp
  ledger/series_table.cpp
  metrics/totals_text.cpp)
target_link_libraries(accelstat_daemon
  PUBLIC accelstat_config PkgConfig::prometheus Threads::Threads
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::crypt
          PkgConfig::deflate spdlog::spdlog)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS ACCELSTAT_VERSION="${PROJECT_VERSION}")

add_executable(accelstat main.cpp)
target_link_libraries(accelstat PRIVATE accelstat_daemon)
accelstat_strict(accelstat)
add_dependencies(accelstat accelstat-cuda accelstat-rocm ranges)
