#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "base/clock.hpp"
#include "collectors/feeds/proc/descriptor_scan.hpp"

namespace accelstat::fdinfo {

/// Reading a descriptor takes its client's locks in the driver. So one that gives nothing to count
/// is read less and less often.
class BackOff {
 public:
  [[nodiscard]] bool is_due(const feeds::Holder& holder, Time now) const {
    const auto wait = waits_.find(holder);
    return wait == waits_.end() || now >= wait->second.until;
  }

  void note_useful(const feeds::Holder& holder) { waits_.erase(holder); }

  void note_useless(const feeds::Holder& holder, Time now) {
    Wait& wait = waits_.try_emplace(holder, Wait{now, now}).first->second;
    wait.until = now + std::min((now - wait.since) / 4, kLongestWait);
  }

  void keep_only(const std::set<feeds::Holder>& holders) {
    std::erase_if(waits_, [&](const auto& wait) { return !holders.contains(wait.first); });
  }

 private:
  static constexpr Duration kLongestWait = std::chrono::seconds{10};

  struct Wait {
    Time since;  ///< the first useless read
    Time until;
  };

  std::map<feeds::Holder, Wait> waits_;
};

}  // namespace accelstat::fdinfo
