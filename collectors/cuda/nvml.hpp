#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "collectors/cuda/gpu_reader.hpp"
#include "collectors/cuda/nvml_status.hpp"
#include "collectors/host/host.hpp"
#include "common/base/condition.hpp"
#include "common/base/result.hpp"

namespace accelstat::nvml {

struct Gpu {
  std::string model;
  Result<std::string> address;
  std::string uuid{};
  std::optional<unsigned> minor{};  ///< the N of /dev/nvidiaN
};

/// The daemon's one use of NVML, which all GPUs' threads share. It starts NVML when that is first
/// needed, and shuts it down when no GPU needs it. Errors have Reason::absent if the library or its
/// driver is.
class Session {
 public:
  explicit Session(std::shared_ptr<Kernel> kernel) : kernel_(std::move(kernel)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { shut_down(); }

  /// In the order of NVML's indices.
  Result<std::vector<Gpu>> list();
  /// The GPU needs NVML from now on. Only one thread may read and release a GPU.
  Result<Reading> read(const std::string& address, const Request& request);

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
  Result<std::vector<Gpu>> ask_for_list();
  Result<GpuReader*> reader_of(const Api& api, const std::string& address);
  void shut_down_if_unused();
  void shut_down();

  std::shared_ptr<Kernel> kernel_;
  mutable std::mutex mutex_;
  Condition call_ended_;
  std::optional<Api> api_;
  int calls_ = 0;  ///< under way, with the mutex free
  std::map<std::string, std::optional<GpuReader>>
      in_use_;  ///< by address; empty until NVML gives a handle
};

}  // namespace accelstat::nvml
