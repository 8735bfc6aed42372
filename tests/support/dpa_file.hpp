// Version 1 of counters.dpa. It is made from docs/reference.md and not by our writer, so that it
// stays readable whatever the writer becomes.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/bytes.hpp"

namespace accelstat::test::dpa_file {

inline std::string record(std::uint32_t type, const std::string& payload) {
  return bytes_of(type, static_cast<std::uint32_t>(payload.size())) + payload;
}

/// Names the process "filter" and its thread "rx", and starts their counters.
inline std::string beginning() {
  const auto entry = [](std::uint32_t process, std::uint32_t second, std::string name) {
    name.resize(20);
    return bytes_of(process, second) + name;
  };
  return "ACCELDPA" + bytes_of(1U, 0U, UINT64_MAX, UINT64_MAX) +
         record(1, bytes_of(1U, 1U) + entry(4, 1, "filter") + entry(4, 9, "rx")) + record(2, "");
}

/// Each execution has taken 2 ticks of 1 MHz, 100 cycles and 10 instructions.
inline std::string poll(std::uint64_t executions) {
  return record(3,
                bytes_of(4U, 9U, executions * 2, executions * 100, executions * 10, executions)) +
         record(5, bytes_of(1UL, 1000U, 0U, 4U, 1U));
}

}  // namespace accelstat::test::dpa_file
