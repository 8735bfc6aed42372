#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collectors/cuda/usage.hpp"
#include "common/base/clock.hpp"

namespace accelstat::nvml {

/// What to read of one GPU.
struct Request {
  std::uint64_t since;  ///< for the Usage, in microseconds since 1970
  Time now;
  /// The GPU may have slept before this time, so a GPM sample from before it is no baseline.
  Time awake_since;
  bool wants_memory;
  bool wants_energy = false;
  bool wants_vitals = false;
  bool wants_xids = false;
};

struct MemoryUse {
  std::uint64_t used = 0;
  std::uint64_t capacity = 0;
};

/// A process that has a context on the GPU.
struct Holder {
  std::uint32_t pid;
  std::uint32_t instance;  ///< under MIG
  std::optional<std::uint64_t> bytes;
};

/// What GPM measured since its last sample, in nanoseconds. Those that it did not give are absent.
struct Activity {
  std::optional<std::uint64_t> busy{};    ///< with any work
  std::optional<std::uint64_t> cores{};   ///< weighted by the share of multiprocessors at work
  std::optional<std::uint64_t> tensor{};  ///< the same, of tensor units
  bool is_too_soon = false;               ///< for a sample, so its time comes with the next
  std::uint64_t implausible = 0;          ///< percentages
};

/// What Kubernetes gives to a pod under MIG. Several can share one GPU instance.
struct ComputeInstance {
  std::string uuid;
  double share;  ///< of the whole GPU's multiprocessors
};

/// One GPU instance under MIG.
struct Instance {
  std::uint32_t id = 0;
  double share = 0;  ///< of the whole GPU's multiprocessors
  std::vector<ComputeInstance> compute_instances{};
  std::optional<Placement> placement{};  ///< absent without privilege
  Result<MemoryUse> memory{};
  Result<Activity> activity{};
};

struct Power {
  Result<std::uint64_t> millijoules;  ///< since the driver was loaded
  Result<std::uint64_t> milliwatts;
};

struct Vitals {
  Result<std::uint64_t> degrees;
  Result<std::uint64_t> megahertz;
  // Totals since the driver was loaded.
  Result<std::uint64_t> corrected;
  Result<std::uint64_t> uncorrected;
  std::array<Result<std::uint64_t>, 2> throttled_ns;  ///< at the power and the thermal limit
};

/// All that NVML says of one GPU at one poll. What was not asked for is empty.
struct Reading {
  /// A GPU that no longer answers may still have told why, in its Xids. It gives nothing else.
  Result<void> answer{};
  Result<std::vector<std::uint64_t>> xids{};
  std::optional<Power> power{};
  std::optional<Vitals> vitals{};
  bool is_mig = false;
  Result<std::vector<Holder>> holders{};
  Result<MemoryUse> memory{};
  // Without MIG.
  Usage usage{};
  Result<Activity> activity{};
  // Under MIG.
  Result<std::vector<Instance>> instances{};
};

}  // namespace accelstat::nvml
