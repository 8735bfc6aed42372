#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "collectors/model/work.hpp"
#include "common/base/clock.hpp"
#include "common/base/file.hpp"

namespace accelstat::host {

/// Whether the workload is a pod's container whose id still stands in for its name.
bool awaits_name(const Workload& workload);

/// Names pods and containers after the entries of the kubelet's log folders. It opens no log.
class PodNames {
 public:
  explicit PodNames(const std::filesystem::path& rootfs) : logs_(rootfs / "var/log") {}

  /// Fills in the namespace, pod and container. Where no name is found, the ids stand in.
  Workload name(const Workload& workload, Time now);

 private:
  void look_up(Workload& workload) const;
  void name_starting_container(Workload& workload);
  /// Returns whether it listed the folders again.
  bool refresh(Time now);

  std::filesystem::path logs_;
  std::vector<std::string> pods_;           ///< NAMESPACE_POD_UID
  std::vector<std::string> containers_;     ///< POD_NAMESPACE_CONTAINER-ID.log
  std::pair<FileStamp, FileStamp> stamps_;  ///< of both folders, before they were listed
  Time next_listing_;
};

}  // namespace accelstat::host
