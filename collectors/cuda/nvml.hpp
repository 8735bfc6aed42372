#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "collectors/cuda/usage.hpp"
#include "common/base/condition.hpp"
#include "common/base/result.hpp"

namespace accelstat::nvml {

struct Gpu {
  std::string model;
  Result<std::string> address;
};

/// Whether a failure is a property of the GPU or of our rights, which no restart of NVML changes.
inline bool is_lasting(const Error& error) {
  return error.reason == Reason::unsupported || error.reason == Reason::denied;
}

/// The daemon's one use of NVML, which all GPUs' threads share. It starts NVML when that is first
/// needed, and shuts it down when no GPU needs it. Errors have Reason::absent if the library or its
/// driver is.
class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { shut_down(); }

  /// In the order of NVML's indices.
  Result<std::vector<Gpu>> list();
  /// `since` is in microseconds since 1970. The GPU needs NVML from now on.
  Result<Usage> usage(const std::string& address, std::uint64_t since);

  /// The GPU needs NVML no longer.
  void release(const std::string& address);
  /// NVML can let go of a GPU only by letting go of all. The others take theirs again when they
  /// next ask. Fails if a call for another GPU does not return.
  Result<void> release_all();

  [[nodiscard]] bool is_started() const;

 private:
  /// Starts NVML, and keeps it from being shut down during `call`.
  template <class Call>
  auto with_api(Call call) -> decltype(call(Api{}));
  Result<Device> handle_of(const Api& api, const std::string& address);
  void shut_down_if_unused();
  void shut_down();

  mutable std::mutex mutex_;
  Condition call_ended_;
  std::optional<Api> api_;
  int calls_ = 0;                         ///< under way, with the mutex free
  std::map<std::string, Device> in_use_;  ///< by address; null until NVML gives a handle
};

}  // namespace accelstat::nvml
