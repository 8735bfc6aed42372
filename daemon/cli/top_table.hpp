#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "daemon/export/activity/activity.hpp"

namespace accelstat::cli {

/// The figures that `top` shows, in the order of its columns.
inline constexpr std::array<std::string_view, 5> kTopFigures{"busy", "cycles", "instructions",
                                                             "ipc", "executions"};

struct TopChoices {
  std::size_t sort = 0;  ///< in kTopFigures
  std::string filter{};
  bool shows_threads = false;
  std::set<std::string> toggled{};  ///< the keys of the processes that are the other way
};

struct TopLine {
  std::string text;   ///< printable
  std::string key{};  ///< of a process; else empty
  bool is_device = false;
};

/// The heading, and then each device with its engines, their processes and their threads, and
/// with its memory and allocations. Names are cut so that a line fits in `width`, if that can be
/// done.
std::vector<TopLine> top_lines(const activity::Devices& devices, const TopChoices& choices,
                               std::size_t width);

}  // namespace accelstat::cli
