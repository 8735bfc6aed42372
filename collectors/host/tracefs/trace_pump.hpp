#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/file.hpp"

namespace accelstat::host {

/// A thread that has a tracefs instance emptied between polls, and soon after each event: its
/// writer must be looked up before it can end.
class TracePump {
 public:
  /// The longest that it sleeps.
  static constexpr Duration kLongestRest = std::chrono::seconds{2};

  struct Watch {
    std::vector<int> descriptors;
    bool holds_back = false;
  };

  /// `read` empties the instance, and says what to wait for.
  static Result<std::unique_ptr<TracePump>> start(std::function<Watch()> read);
  TracePump(const TracePump&) = delete;
  TracePump& operator=(const TracePump&) = delete;
  ~TracePump();

 private:
  TracePump(Descriptor stop_signal, std::function<Watch()> read);
  void run(const std::function<Watch()>& read) const;

  Descriptor stop_signal_;
  std::thread thread_;
};

}  // namespace accelstat::host
