#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collectors/model/work.hpp"
#include "common/base/file.hpp"

namespace accelstat::host {

/// Whether the workload is a pod's container whose id still stands in for its name.
bool awaits_name(const Workload& workload);

/// Names pods and containers after the entries of the kubelet's log folders. It opens no log.
class PodNames {
 public:
  explicit PodNames(const std::filesystem::path& rootfs);

  /// Fills in the namespace, pod and container. Where no name is found, the ids stand in.
  Workload name(const Workload& workload);

 private:
  /// The names in a folder, each under a key that is made from it.
  class Listing {
   public:
    using Key = std::string_view (*)(std::string_view name);

    Listing(std::filesystem::path folder, Key key_of)
        : folder_(std::move(folder)), key_of_(key_of) {}

    /// Lists the folder again, unless it is known not to have changed.
    void refresh();
    [[nodiscard]] std::vector<std::string_view> under(std::string_view key) const;

   private:
    std::filesystem::path folder_;
    Key key_of_;
    std::multimap<std::string, std::string, std::less<>> names_;
    std::optional<FileStamp> stamp_;
  };

  void look_up(Workload& workload) const;
  void name_starting_container(Workload& workload);

  std::filesystem::path logs_;
  Listing pods_;          ///< NAMESPACE_POD_UID, by the UID
  Listing links_by_pod_;  ///< POD_NAMESPACE_CONTAINER-ID.log
  Listing links_by_id_;   ///< the same, by the beginning of the ID
};

}  // namespace accelstat::host
