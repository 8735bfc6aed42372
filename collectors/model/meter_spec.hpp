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

/// How a collector's figure stands to another's of the same thing.
enum class Rank : std::uint8_t {
  only,       ///< no other collector has one
  preferred,  ///< it takes the place of the fallback
  fallback,
};

struct Measure {
  Quantity quantity;
  Method method;
};

/// Extra labels below a process or thread, or one below a workload, under metric names of their
/// own. Work that finds no room goes to a series of its process alone, or to its workload's
/// "overflow", so each report is in exactly one series. It is a constant.
struct Breakdown {
  using Family = std::pair<Quantity, const Metric*>;

  std::string_view name;    ///< its heading in a table, and its key in JSON
  std::string_view labels;  ///< their names, with spaces between them
  std::span<const Family> families;
  /// The most of the series limit that it may take. Without one, it competes as threads do. Below
  /// workloads, it has that much room beside the limit.
  std::optional<double> share{};
  Level below = Level::process;  ///< or a workload
  std::size_t most_values = 0;   ///< below one workload
};

/// Some quantities of one Shape that are reported together. An empty engine or partition has no
/// label.
struct MeterSpec {
  std::string_view engine{};
  std::span<const Measure> measures;
  std::string_view partition{};
  const Breakdown* breakdown = nullptr;
  std::pair<std::string_view, std::string_view> label{};  ///< one more, with its value
};

/// A source of usage_seconds.
struct UsageSpec {
  std::string_view engine;
  Method method;
  Rank rank = Rank::only;
  std::string_view partition{};
};

enum class MeterId : std::uint32_t {};

}  // namespace accelstat
