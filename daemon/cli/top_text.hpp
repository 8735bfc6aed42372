#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "daemon/export/activity/activity.hpp"

/// The words and numbers of `top`.
namespace accelstat::cli {

/// "-" if it is not measured. ~ marks an estimate, and * what a workload says of itself.
std::string figure_text(const std::map<std::string, activity::Figure>& figures,
                        std::string_view name);

// Each is a whole line, and is printable.
std::string node_text(const activity::Node& node);
std::string device_text(const activity::Device& device);
/// Its use, memory, power and temperature.
std::string summary_text(const activity::Device& device);
/// Its cores, each workload's power, each pool of memory with its peaks, and its reservations.
std::vector<std::string> detail_lines(const activity::Device& device);

}  // namespace accelstat::cli
