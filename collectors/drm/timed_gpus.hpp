#pragma once

#include <mutex>
#include <set>
#include <string>

namespace accelstat::drm {

/// The GPUs whose jobs fdinfo times, of those that a job of the device "unknown" could be on. While
/// there is one, such a job's estimate would count twice. Any thread may call it.
class TimedGpus {
 public:
  void set(const std::string& gpu, bool is_timed) {
    const std::lock_guard lock{mutex_};
    if (is_timed) {
      gpus_.insert(gpu);
    } else {
      gpus_.erase(gpu);
    }
  }

  [[nodiscard]] bool has_any() const {
    const std::lock_guard lock{mutex_};
    return !gpus_.empty();
  }

 private:
  mutable std::mutex mutex_;
  std::set<std::string> gpus_;
};

}  // namespace accelstat::drm
