#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>
#include "common/base/text.hpp"

namespace accelstat {

/// The names in a list that has spaces between them.
inline std::vector<std::string_view> words_of(std::string_view list) {
  std::vector<std::string_view> words;
  while (!list.empty()) words.push_back(take_until(list, ' '));
  return words;
}

/// One family of series. Metrics are constants, so a pointer to one identifies it.
struct Metric {
  enum class Type : std::uint8_t { counter, gauge, histogram };

  std::string_view name;
  Type type;
  std::string_view labels;  ///< their names, with spaces between them
  std::string_view help;
  std::span<const double> bounds{};  ///< of a histogram, rising
  /// A series that is born above 0 first shows 0, as a workload's does, so that increase() sees it.
  bool warms_up = false;

  /// Without accelstat_ and _total.
  [[nodiscard]] std::string_view short_name() const {
    const std::string_view rest = name.substr(name.find('_') + 1);
    return rest.substr(0, rest.rfind("_total"));
  }

  /// The labels whose values a collector gives. The sink knows the other two.
  [[nodiscard]] std::vector<std::string_view> own_labels() const {
    std::vector<std::string_view> names = words_of(labels);
    std::erase_if(names,
                  [](std::string_view each) { return each == "device" || each == "collector"; });
    return names;
  }
};

constexpr std::string_view name_of(Metric::Type type) {
  return std::array{"counter", "gauge", "histogram"}.at(static_cast<std::size_t>(type));
}

using LabelValues = std::initializer_list<std::string_view>;

// The metrics that the collectors of several vendors record.

inline constexpr Metric kCapacity{
    "accelstat_engine_capacity", Metric::Type::gauge, "device engine",
    "The number of engines of this kind, and so the maximum busy seconds per second."};

inline constexpr Metric kTimerFrequency{"accelstat_timer_frequency_hertz", Metric::Type::gauge,
                                        "device collector",
                                        "The rate of the timer that a collector reads."};

}  // namespace accelstat
