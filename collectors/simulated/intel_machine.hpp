#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "collectors/simulated/intel_kernel.hpp"
#include "collectors/simulated/machine.hpp"
#include "collectors/simulated/tracefs.hpp"

namespace accelstat::simulated {

/// A machine with one Intel GPU, whose work shows alike in its OA unit, its tracepoints and its
/// clients' fdinfo.
class IntelMachine {
 public:
  struct Job {
    std::uint64_t pid;
    std::uint64_t tid;
    std::uint64_t cycles;  ///< and so nanoseconds
    std::uint64_t serial = 0;
  };

  /// With `follows_clock`, see IntelKernel.
  IntelMachine(const std::filesystem::path& root, Machine::Gpu gpu, bool follows_clock);

  [[nodiscard]] Host host() const;
  Machine& files() { return files_; }
  Tracefs& tracefs() { return tracefs_; }
  IntelKernel& kernel() { return *kernel_; }
  [[nodiscard]] const Machine::Gpu& gpu() const { return gpu_; }

  void plug(int card);
  void unplug();

  /// Starts a process that has the GPU open.
  void spawn(std::uint64_t pid, std::string_view name, std::string_view cgroup = "/");

  /// The GPU catches up with `time`, and then has the job to do.
  Job submit(Job job, Time time);
  /// `time` must have been enough for it.
  void complete(const Job& job, Time time);
  /// Rewrites each client's fdinfo, which on xe also tells the time.
  void update_clients();

 private:
  struct Client {
    std::uint64_t id;
    std::uint64_t busy_ns = 0;
  };

  void add_events();
  void write_fdinfo(std::uint64_t pid);

  Machine::Gpu gpu_;
  Machine files_;
  Tracefs tracefs_;
  std::shared_ptr<IntelKernel> kernel_;
  std::map<std::uint64_t, Client> clients_;  ///< by pid
  std::uint64_t serial_ = 0;
};

}  // namespace accelstat::simulated
