#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/model/device_info.hpp"
#include "common/base/result.hpp"

namespace accelstat::host {

/// What sysfs says of any accelerator. Nothing here wakes it.
struct SysfsDevice {
  /// The PCI address, else the kernel's name. Unlike a card's number, it outlasts the driver.
  std::string id;
  std::string driver;
  std::string vendor{};
  std::string model{};
  std::filesystem::path folder{};  ///< the device's own, in sysfs
  std::string uuid{};
  std::string index{};

  [[nodiscard]] DeviceInfo info() const {
    return {
        .id = id, .vendor = vendor, .model = model, .driver = driver, .uuid = uuid, .index = index};
  }
  [[nodiscard]] bool is_suspended() const;
  [[nodiscard]] bool may_suspend() const;
  /// Differs if it has been suspended since the last call.
  [[nodiscard]] std::string time_suspended() const;
};

/// One under the kernel's Direct Rendering Manager.
struct Gpu : SysfsDevice {
  /// The folders of its nodes, such as class/drm/card0, in the order of their names.
  std::vector<std::filesystem::path> nodes{};
  /// Differs each time that a driver is bound, even under the same card number.
  std::uint64_t binding = 0;
  /// The nodes of all AMD partitions on the machine. sysfs does not say which GPU's they are, but
  /// their clients do.
  std::vector<std::filesystem::path> partition_nodes{};
  bool is_partitioned = false;

  /// Differs after a new binding, or when a node comes or goes.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] bool is_intel() const { return driver == "i915" || driver == "xe"; }
  /// The folder of its node of one kind: "card" or "renderD". Empty if it has none.
  [[nodiscard]] std::filesystem::path node(std::string_view kind) const;
  /// Fails once it has been unplugged, or its driver unbound.
  [[nodiscard]] Result<void> check_present() const;
};

/// Leaves out those that only drive a display.
std::vector<Gpu> find_gpus(const std::filesystem::path& sysfs);

}  // namespace accelstat::host
