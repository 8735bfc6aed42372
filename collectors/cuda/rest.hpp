#pragma once

#include <string>

#include "collectors/host/sysfs/gpu.hpp"
#include "common/base/clock.hpp"

namespace accelstat::cuda {

/// Asking NVML keeps a GPU awake. So one that can suspend, as a laptop's can, is left alone for a
/// while when it is idle. No other GPU ever is.
class Rest {
 public:
  Rest(const std::filesystem::path& procfs, host::SysfsDevice gpu, Time now);

  enum class Verdict : std::uint8_t { read, rest, asleep };
  /// Once for each poll.
  Verdict judge(Time now);
  /// After each poll that read the GPU.
  void note_poll(bool has_worked, Time now);

 private:
  [[nodiscard]] bool can_suspend() const;

  std::filesystem::path power_file_;
  host::SysfsDevice gpu_;
  Time last_work_;
  Time rests_until_;
  Time next_rest_;
  std::string time_suspended_;  ///< when the last rest began
};

}  // namespace accelstat::cuda
