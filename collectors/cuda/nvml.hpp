#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "collectors/cuda/nvml_interface.hpp"

namespace accelstat::nvml {

struct Gpu {
  std::string address;
  std::string model;
};

/// NVML, initialised. It counts its users, and lets go of the driver with the last one.
class Session {
 public:
  /// Reason::absent if the library or its driver is.
  static Result<std::unique_ptr<Session>> open();

  explicit Session(const Api& api) : api_(api) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { api_.shutdown(); }

  /// Leaves out those that do not answer.
  [[nodiscard]] Result<std::vector<Gpu>> list() const;
  [[nodiscard]] Result<Device> find(const std::string& address) const;
  /// Of the processes that were active after `since`, in microseconds since 1970.
  [[nodiscard]] Result<std::vector<Sample>> samples(Device device, std::uint64_t since) const;

 private:
  Api api_;
};

}  // namespace accelstat::nvml
