#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/timeline/span.hpp"

namespace accelstat::timeline {

/// A file is a bare array, as only that form may lack its end. Each later line begins with its
/// comma, so a file that ends with a whole line lacks nothing but the bracket.
inline constexpr std::string_view kHeading =
    "[{\"ph\":\"M\",\"name\":\"accelstat_timeline\",\"pid\":0,\"args\":{\"version\":1}}\n";
inline constexpr std::string_view kEnding = "]\n";

/// One line, or two for what may overlap others of its thread; `id` then ties them together.
std::string lines_of(const Event& event, std::uint64_t id);

std::string process_name_line(const Event& event);
std::string thread_name_line(const Event& event);

}  // namespace accelstat::timeline
