#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/dpa/records.hpp"
#include "collectors/model/work.hpp"

namespace accelstat::dpa {

inline constexpr std::string_view kName = "dpa";

/// By CounterType.
inline constexpr std::array<std::string_view, 2> kCounterTypeNames{"cumulative", "event-tracer"};

constexpr std::string_view name_of(CounterType type) {
  return kCounterTypeNames.at(static_cast<std::size_t>(type));
}

/// What is asked of the card. A change takes a new collector.
struct Counting {
  CounterType type = CounterType::cumulative;
  std::uint32_t event_samples = 0;  ///< 0 for the card's own number
  std::optional<std::uint32_t> process{};
  std::optional<std::uint32_t> thread{};
  bool rearm_for_new_threads = false;
  /// For a short measurement, perhaps beside the daemon: never touch counters that were running,
  /// and give up at a conflict.
  bool is_brief = false;
  /// False where a daemon arms the card, and would lose work if we disarmed a process on leaving.
  bool arms = true;

  bool operator==(const Counting&) const = default;
};

using Workloads = std::map<std::string, Workload, std::less<>>;  ///< by process name

struct Options {
  bool enabled = true;
  std::vector<std::string> devices{};  ///< PCI addresses in their long form; none for all
  Counting counting{};
  Workloads workloads{};
};

}  // namespace accelstat::dpa
