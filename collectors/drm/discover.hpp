#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/drm/options.hpp"
#include "collectors/host/host.hpp"
#include "collectors/host/sysfs/gpu.hpp"
#include "common/base/clock.hpp"

namespace accelstat::host {
class DescriptorScan;
}  // namespace accelstat::host
namespace accelstat::jobs {
class Feed;
}

namespace accelstat::drm {

class JobHistory;

/// One machine's GPUs as of the last look, and what their collectors share. Copies share it too.
class Finder {
 public:
  explicit Finder(Host host);

  /// Reads sysfs.
  void look();
  [[nodiscard]] const std::vector<host::Gpu>& gpus() const { return gpus_; }

  /// Whether there can be jobs whose GPU cannot be told.
  [[nodiscard]] bool has_unknown_device() const { return has_unknown_device_; }

  /// Touches nothing of the machine.
  [[nodiscard]] std::vector<Offer> discover(const Options& options, Duration poll_interval) const;

 private:
  Host host_;
  std::shared_ptr<host::DescriptorScan> scan_;
  std::shared_ptr<jobs::Feed> feed_;
  std::vector<host::Gpu> gpus_;
  bool has_unknown_device_ = false;
  /// By device. A GPU that returns finds its own again.
  std::map<std::string, std::shared_ptr<JobHistory>> histories_;
};

}  // namespace accelstat::drm
