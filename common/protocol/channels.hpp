#pragma once

#include <array>
#include <cstdint>
#include <string_view>

/// Application ranges: the library that programs link, and the collector that counts for it.
namespace accelstat::ranges {

/// The names of the first 14 are those of NVIDIA DriveWorks' tracer.
inline constexpr std::array<std::string_view, 32> kChannelNames{
    "default",      "latency",  "camera", "pipeline", "comm",      "render",   "radar", "startup",
    "data_latency", "roadcast", "vdc",    "dw",       "profiling", "shutdown", "14",    "15",
    "16",           "17",       "18",     "19",       "20",        "21",       "22",    "23",
    "24",           "25",       "26",     "27",       "28",        "29",       "30",    "31"};

/// Stands for the tags that there was no room for.
inline constexpr std::string_view kOverflowTag = "overflow";

/// Of one thread. One more, and the outermost is given up.
inline constexpr std::size_t kMostNested = 256;

/// Ranges that have ended.
struct Sum {
  std::uint64_t completed = 0;
  std::uint64_t nanoseconds = 0;

  Sum& operator+=(const Sum& more) {
    completed += more.completed;
    nanoseconds += more.nanoseconds;
    return *this;
  }
};

}  // namespace accelstat::ranges
