#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collectors/dpa/doca.hpp"
#include "common/base/result.hpp"

namespace accelstat::dpa {

/// DOCA's devices at one moment.
///
/// Nothing says that listing and opening are thread-safe, so one list lives at a time. But a thread
/// waits only so long for its turn: a card that hangs must not keep the others from opening.
class DeviceList {
 public:
  static Result<std::unique_ptr<DeviceList>> make(const Doca& doca);
  DeviceList(const DeviceList&) = delete;
  DeviceList& operator=(const DeviceList&) = delete;
  ~DeviceList();

  /// By PCI address, which sub-functions share with their parent. They are valid while the list
  /// lives.
  using Devices = std::map<std::string, std::vector<Doca::DevInfo*>>;
  [[nodiscard]] const Devices& devices() const { return devices_; }

  /// The first device at this address that has DPA telemetry that we may use.
  [[nodiscard]] Result<Doca::DevInfo*> find_capable(const std::string& address) const;

 private:
  explicit DeviceList(const Doca& doca);

  Doca doca_;
  Doca::DevInfo** list_ = nullptr;
  Devices devices_;
};

}  // namespace accelstat::dpa
