#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "daemon/export/activity/activity.hpp"

namespace accelstat::cli {

/// The figures that `top` shows, in the order of its columns.
inline constexpr std::array<std::string_view, 6> kTopFigures{
    "busy", "memory", "cycles", "instructions", "ipc", "executions"};

struct TopChoices {
  std::size_t sort = 0;  ///< in kTopFigures
  std::string filter{};
  bool shows_threads = false;
  std::set<std::string> toggled{};  ///< the keys of the processes that are the other way
};

struct TopLine {
  std::string text;              ///< printable
  std::string key{};             ///< of a process; else empty
  std::string_view style = "0";  ///< the terminal's code for it
};

/// The heading, and then each device with its notices, engines, processes and threads. To fit in
/// `width`, the last columns are left out, and then names are cut.
std::vector<TopLine> top_lines(const activity::Node& node, const TopChoices& choices,
                               std::size_t width);

}  // namespace accelstat::cli
