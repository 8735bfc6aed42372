#pragma once

#include <string>
#include <string_view>

#include "common/protocol/channels.hpp"
#include "common/timeline/span.hpp"

namespace accelstat::ranges {

/// What is known of a range beside its tag and time. Empty text and a level of 0 are left out.
struct RangeDetails {
  std::uint16_t channel = 0;
  std::uint64_t level = 0;
  std::string_view payload{}, function{}, device{};
};

/// The same in the library's files and in the daemon's.
inline std::vector<timeline::Argument> arguments_of(const RangeDetails& range) {
  std::vector<timeline::Argument> arguments{
      {"channel", std::string{kChannelNames.at(range.channel)}},
      {"payload", std::string{range.payload}},
      {"function", std::string{range.function}},
      {"device_name", std::string{range.device}}};
  if (range.level != 0) arguments.push_back({"level", range.level});
  return arguments;
}

}  // namespace accelstat::ranges
