#pragma once

#include <vector>

#include "collectors/cuda/reading.hpp"

namespace accelstat::nvml {

/// Hears of one GPU's Xid events, from its start on. It must end before NVML does.
class XidListener {
 public:
  XidListener(const Api& api, Device gpu) : api_(api), gpu_(gpu) { std::ignore = listen(); }
  XidListener(const XidListener&) = delete;
  XidListener& operator=(const XidListener&) = delete;
  ~XidListener();

  /// The codes since the last call. It does not wait.
  Result<std::vector<std::uint64_t>> take();

 private:
  Result<void> listen();

  const Api& api_;
  Device gpu_;
  EventSet set_ = nullptr;
  bool is_listening_ = false;
};

}  // namespace accelstat::nvml
