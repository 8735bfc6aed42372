#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "collectors/amd/sqtt/summary.hpp"
#include "collectors/host/probe_server/probe_hub.hpp"

namespace accelstat::sqtt {

/// Extends each kernel's latest sample to all of its waves. Those that were launched before its
/// first sample count when that comes.
class Estimator {
 public:
  using Report = std::function<void(const host::IdentityPtr&, const Work&)>;

  /// Of one pod or user: kernels, and threads that wait for a kernel's first sample.
  static constexpr std::size_t kMostEntries = 32768;

  /// Returns false if there is no room to remember the waves.
  bool add_waves(const host::LaunchKey& launcher, std::uint64_t waves, const Report& report);
  void add_sample(const host::LaunchKey& launcher, const Summary& trace, const Report& report);
  void forget(std::uint64_t connection);

 private:
  struct Kernel {
    /// For `waves` more waves. What does not make a whole cycle or instruction is carried.
    Work extend(std::uint64_t waves);

    std::uint64_t sampled_waves = 0;  ///< 0 until there is a sample
    Work sample;
    Work remainder;
    std::map<host::IdentityPtr, std::uint64_t> waiting;
  };

  struct Process {
    std::uint64_t tenant = 0;
    std::size_t entries = 0;
    std::map<std::uint64_t, Kernel> kernels;
  };

  /// Null if there is no room.
  Kernel* kernel_of(const host::LaunchKey& launcher);
  bool take_room(Process& process);
  void give_room(Process& process, std::size_t entries);

  std::map<std::uint64_t, Process> processes_;    ///< by connection
  std::map<std::uint64_t, std::size_t> entries_;  ///< by tenant
};

}  // namespace accelstat::sqtt
