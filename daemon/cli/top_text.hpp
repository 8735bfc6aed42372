#pragma once

#include <string>
#include <string_view>

#include "daemon/export/activity/activity.hpp"

/// The words and numbers of `top`.
namespace accelstat::cli {

/// "-" if it is not measured.
std::string figure_text(const activity::Usage& usage, std::string_view name);
std::string bytes_text(std::uint64_t bytes);
std::string with_partition(const std::string& name, const std::string& partition);

// Each is a whole line, and is printable.
std::string device_text(const activity::Device& device);
std::string pool_text(const activity::Pool& pool);
std::string allocation_text(const activity::Allocation& allocation);
/// Empty if it has none.
std::string vitals_text(const activity::Device& device);

}  // namespace accelstat::cli
