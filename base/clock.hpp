#pragma once

#include <chrono>

namespace accelstat {

/// Every interval is measured on this clock, which a change of the date does not move.
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;

}  // namespace accelstat
