#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "collectors/host/proc/descriptor_scan.hpp"
#include "common/base/clock.hpp"

namespace accelstat::fdinfo {

/// Reading a descriptor takes its client's locks in the driver. So one that gives nothing to count
/// is read less and less often.
class ReadSchedule {
 public:
  [[nodiscard]] bool is_due(const host::OpenDescriptor& holder, Time now) const {
    const auto wait = waits_.find(holder);
    return wait == waits_.end() || now >= wait->second.until;
  }

  void note_useful(const host::OpenDescriptor& holder) { waits_.erase(holder); }

  void note_useless(const host::OpenDescriptor& holder, Time now) {
    Wait& wait = waits_.try_emplace(holder, Wait{now, now}).first->second;
    wait.until = now + std::min((now - wait.since) / 4, kLongestWait);
  }

  void keep_only(const std::set<host::OpenDescriptor>& holders) {
    std::erase_if(waits_, [&](const auto& wait) { return !holders.contains(wait.first); });
  }

 private:
  static constexpr Duration kLongestWait = std::chrono::seconds{10};

  struct Wait {
    Time since;  ///< the first useless read
    Time until;
  };

  std::map<host::OpenDescriptor, Wait> waits_;
};

}  // namespace accelstat::fdinfo
