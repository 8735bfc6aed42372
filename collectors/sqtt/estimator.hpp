#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "collectors/feeds/socket/probe_hub.hpp"
#include "collectors/sqtt/summary.hpp"

namespace accelstat::sqtt {

/// Extends each kernel's latest sample to all of its waves. Those that were launched before its
/// first sample count when that comes.
class Estimator {
 public:
  using Report = std::function<void(const feeds::Who&, const Work&)>;

  /// Of one pod or user: kernels, and threads that wait for a kernel's first sample.
  static constexpr std::size_t kMostEntries = 32768;

  /// Returns false if there is no room to remember the waves.
  bool add_waves(const feeds::Launcher& launcher, std::uint64_t waves, const Report& report);
  void add_sample(const feeds::Launcher& launcher, const Summary& trace, const Report& report);
  void forget(std::uint64_t connection);

 private:
  struct Kernel {
    /// For `waves` more waves. What does not make a whole cycle or instruction is carried.
    Work extend(std::uint64_t waves);

    std::uint64_t sampled_waves = 0;  ///< 0 until there is a sample
    Work sample;
    Work remainder;
    std::map<feeds::Who, std::uint64_t> waiting;
  };

  struct Process {
    std::uint64_t tenant = 0;
    std::size_t entries = 0;
    std::map<std::uint64_t, Kernel> kernels;
  };

  /// Null if there is no room.
  Kernel* kernel_of(const feeds::Launcher& launcher);
  bool take_room(Process& process);
  void give_room(Process& process, std::size_t entries);

  std::map<std::uint64_t, Process> processes_;    ///< by connection
  std::map<std::uint64_t, std::size_t> entries_;  ///< by tenant
};

}  // namespace accelstat::sqtt
