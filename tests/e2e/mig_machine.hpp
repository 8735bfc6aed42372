#pragma once

#include <cmath>

#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {

/// Two NVIDIA GPUs with GPM. The first is under MIG: instance 2 has two compute instances and 48 of
/// the 132 multiprocessors, and instance 9 has 16. Pids 10 and 11 are of one unit, and 12 of
/// another.
struct MigMachine : ProbeMachine {
  static inline const std::string gpu = "0000:1a:00.0";
  static inline const std::string whole_gpu = "0000:1b:00.0";
  static inline const std::string layout =
      "0 2 MIG-a 16 1 3 9 0\n1 2 MIG-b 32 2 3 9 0\n3 9 MIG-c 16 1 1 19 6\n";
  static constexpr double kMebibyte = 1 << 20;

  MigMachine() {
    files.spawn(10, "train", "/system.slice/train.service");
    files.spawn(11, "loader", "/system.slice/train.service");
    files.spawn(12, "serve", "/system.slice/serve.service");
    put("mig-0", layout);
    put("gpm", "");
  }

  void start(Words flags = {}) {
    flags.insert(flags.begin(), {"--series.warmup=0", "--no-collector.kfd", "--no-collector.sqtt",
                                 "--path.procfs=" + files.host().procfs.native()});
    launch_daemon(flags);
  }

  /// A file of tests/stand_ins/nvml_memory.cpp.
  void put(const std::string& name, const std::string& text) const {
    simulated::put_file(folder / "nvml" / name, text);
  }

  /// In an instance of the first GPU or, with -1, on the second.
  void hold(int pid, int instance, std::uint64_t mebibytes, const char* lists = "C") const {
    append_file(folder / "nvml/holders", fmt::format("{} {} {} {} {}\n", instance < 0 ? 1 : 0,
                                                     lists, pid, instance, mebibytes << 20));
  }

  void kill(int pid) {
    append_file(folder / "nvml/exited", fmt::format("{}\n", pid));
    files.end(pid);
  }

  /// The percentages of any work, of multiprocessors and of tensor units.
  void work_in(int instance, const std::string& percents) const {
    put("gpm", fmt::format("{} {} {}\n", instance < 0 ? 1 : 0, instance, percents));
  }

  [[nodiscard]] bool holds(double mebibytes, const std::string& metric,
                           const Labels& labels) const {
    return daemon->reaches(mebibytes * kMebibyte, "accelstat_" + metric, labels);
  }

  [[nodiscard]] bool lacks_series(const std::string& metric, const Labels& labels = {}) const {
    return daemon->lacks("accelstat_" + metric, labels);
  }

  [[nodiscard]] Outcome command(Words words) const {
    if (words.front() == "doctor") words.emplace_back("--path.sysfs=/nonexistent");
    return GpuMachine::control(*daemon, std::move(words));
  }
};

inline bool is_near(double value, double truth) { return std::abs(value - truth) < 1e-6; }

}  // namespace accelstat::test
