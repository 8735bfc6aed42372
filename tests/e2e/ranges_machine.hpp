#pragma once

#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {

/// For programs with ranges, which are real processes.
struct RangesMachine {
  static inline const std::string completed = "accelstat_ranges_completed_total";
  static inline const std::string seconds = "accelstat_ranges_seconds_total";

  void start_daemon(Words flags = {}, const Launch& launch = {}) {
    daemon.reset();
    flags.insert(flags.begin(),
                 {"--collector.ranges", "--path.procfs=/proc", "--poll.interval=20ms",
                  "--probe.socket=" + (folder / "probe.sock").native()});
    daemon.emplace(flags, launch);
    REQUIRE(daemon->reaches(1, "accelstat_collector_up", {{"device", "host"}}));
  }

  /// Runs commands of tests/stand_ins/ranges_workload.cpp. `settings` lack their ACCELSTAT_RANGES_.
  [[nodiscard]] Process workload(Words commands, const Words& settings = {},
                                 Words environment = {}) const {
    return Process{command_of(std::move(commands)), launch_of(settings, std::move(environment))};
  }

  static Words command_of(Words commands) {
    commands.insert(commands.begin(), binary_dir() / "ranges_workload");
    return commands;
  }

  [[nodiscard]] Launch launch_of(const Words& settings = {}, Words environment = {}) const {
    for (const std::string& setting : settings)
      environment.push_back("ACCELSTAT_RANGES_" + setting);
    environment.insert(environment.end(),
                       {"ACCELSTAT_PROBE_SOCKET=" + (folder / "probe.sock").native(),
                        "LD_LIBRARY_PATH=" + gpu_stand_in("").native()});
    return {environment};
  }

  [[nodiscard]] bool loses(double count, const std::string& reason) const {
    return daemon->reaches(count, ProbeMachine::losses,
                           {{"collector", "ranges"}, {"reason", reason}});
  }

  [[nodiscard]] std::string await(const std::string& name) const {
    return "await " + (folder / name).native();
  }
  void touch(const std::string& name) const { write_file(folder / name, ""); }

  TempDir folder;
  TempDir out;
  std::string to_file = "FILE=" + (out / "ranges.json").native();
  std::optional<Daemon> daemon;
};

}  // namespace accelstat::test
