#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "collectors/work.hpp"

namespace accelstat::feeds {

/// Names pods and containers after the entries of the kubelet's log folders. It opens no log.
class PodNames {
 public:
  explicit PodNames(const std::filesystem::path& rootfs) : logs_(rootfs / "var/log") {}

  /// Fills in the namespace, pod and container. Where no name is found, the ids stand in.
  Workload name(const Workload& workload, Time now);

 private:
  void look_up(Workload& workload) const;

  std::filesystem::path logs_;
  std::vector<std::string> pods_;        ///< NAMESPACE_POD_UID
  std::vector<std::string> containers_;  ///< POD_NAMESPACE_CONTAINER-ID.log
  Time next_listing_;
};

}  // namespace accelstat::feeds
