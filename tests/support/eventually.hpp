#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace accelstat::test {

using namespace std::chrono_literals;

/// Whether `condition` comes true. The deadline is only there to end a test that has failed.
inline bool eventually(const std::function<bool()>& condition, std::chrono::seconds timeout = 40s) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(20ms);
  }
  return true;
}

}  // namespace accelstat::test
