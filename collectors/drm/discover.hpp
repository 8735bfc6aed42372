#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "collectors/collector.hpp"
#include "collectors/drm/gpu.hpp"
#include "collectors/drm/options.hpp"
#include "collectors/host.hpp"

namespace accelstat::feeds {
class DescriptorScan;
class Owners;
}  // namespace accelstat::feeds
namespace accelstat::jobs {
class Feed;
}

namespace accelstat::drm {

struct Shared;

/// One machine's GPUs as of the last look, and what their collectors share. Copies share it too.
class Finder {
 public:
  explicit Finder(Host host);

  /// Reads sysfs.
  void look();
  [[nodiscard]] const std::vector<Gpu>& gpus() const { return gpus_; }

  /// For the other collectors of one of them.
  [[nodiscard]] std::shared_ptr<feeds::Owners> owners_of(const Gpu& gpu) const;

  /// Touches nothing of the machine.
  [[nodiscard]] std::vector<Offer> discover(const Options& options, Duration poll_interval) const;

 private:
  Host host_;
  std::shared_ptr<feeds::DescriptorScan> scan_;
  std::shared_ptr<jobs::Feed> feed_;
  std::vector<Gpu> gpus_;
  /// By device. A GPU that returns finds its own again.
  std::map<std::string, std::shared_ptr<Shared>> shared_;
};

}  // namespace accelstat::drm
