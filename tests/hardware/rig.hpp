#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>

#include "tests/hardware/nvml_log.hpp"
#include "tests/support/process.hpp"

namespace accelstat::test {

/// With an old CUPTI, only `by_thread` tells threads apart.
enum class Probe : std::uint8_t { off, on, by_thread };

/// With time enough for a compiler, or for `import torch` on a cold disk.
Outcome run_slowly(const Words& command);

/// One workload that has ended.
struct Job {
  /// What it printed as `name`; 0 if it did not.
  [[nodiscard]] double says(const std::string& name) const;

  Labels labels;  ///< of its series
  int status = 0;
  std::map<std::string, double> figures{};
};

/// Workloads that ran together, and what was measured meanwhile.
struct Trial {
  /// Of a metric, from before the workloads to after them.
  [[nodiscard]] double rise(const std::string& metric, const Labels& labels = {}) const {
    return after.sum(metric, labels) - before.sum(metric, labels);
  }

  std::vector<Job> jobs;
  Scrape before;
  Scrape after;
  std::optional<double> smi_seconds;  ///< by nvidia-smi's samples of the whole GPU
  double smi_watts = 0;               ///< the mean of its samples; 0 with none
  double seconds = 0;
};

/// The daemon, the workload and NVML's log, on the machine's first CUDA device. Its constructor
/// throws if one of them cannot be had.
class Rig {
 public:
  explicit Rig(fs::path results);
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  /// Runs the commands side by side. Their output is added to workloads.txt.
  Trial run_trial(const std::string& title, const std::vector<Words>& commands, Probe probe);
  [[nodiscard]] Words workload(Words arguments) const;
  [[nodiscard]] Outcome control(Words words) const;
  /// The daemon's descriptors on /dev/nvidia*.
  [[nodiscard]] std::size_t open_driver_files() const;
  [[nodiscard]] Scrape scrape() const;
  /// The memory in use; 0 if nvidia-smi does not say.
  [[nodiscard]] double smi_mebibytes() const;
  /// By NVML's own answer.
  [[nodiscard]] bool has_gpm() const;

  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  void build_workload() const;
  void describe_machine() const;
  Job finish(const std::string& title, Process& process) const;

  fs::path results_;
  TempDir scratch_;
  std::string address_;
  std::optional<Process> daemon_;
  std::string web_address_;
  std::optional<NvmlLog> nvml_log_;
};

}  // namespace accelstat::test
