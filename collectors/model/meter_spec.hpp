#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include "collectors/model/metric.hpp"
#include "collectors/model/work.hpp"

namespace accelstat {

/// How a figure was obtained: from all the work, from a part of it, or by inference.
enum class Method : std::uint8_t { exact, sampled, estimated };

constexpr std::string_view name_of(Method method) {
  return std::array{"exact", "sampled", "estimated"}.at(static_cast<std::size_t>(method));
}

struct Measure {
  Quantity quantity;
  Method method;
};

/// Extra labels below a process or thread, under metric names of their own. Work that finds no room
/// goes to a series of its process alone, so each report is in exactly one series. It is a
/// constant.
struct Breakdown {
  using Family = std::pair<Quantity, const Metric*>;

  std::string_view name;    ///< its heading in a table, and its key in JSON
  std::string_view labels;  ///< their names, with spaces between them
  std::span<const Family> families;
  /// The most of the series limit that it may take. Without one, it competes as threads do.
  std::optional<double> share{};
};

/// Some quantities that are reported together: all counters, or all gauges. An empty engine or
/// partition has no label.
struct MeterSpec {
  std::string_view engine;
  std::span<const Measure> measures;
  std::string_view partition{};
  const Breakdown* breakdown = nullptr;
};

enum class MeterId : std::uint32_t {};

}  // namespace accelstat
