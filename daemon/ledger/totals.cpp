#include "daemon/ledger/totals.hpp"

#include <fmt/format.h>
#include <deque>
#include <string>

namespace accelstat {
namespace {

/// By level.
constexpr std::array<std::string_view, kLevels.size()> kLabelsAt{
    "", " namespace pod container unit slurm_job_id", " process_id process_name",
    " process_id process_name thread_id thread_name"};

struct LevelMetrics {
  LevelMetrics() {
    for (const Level level : kLevels) {
      for (const QuantityInfo& info : kQuantities) add(level, info);
    }
  }

  void add(Level level, const QuantityInfo& info) {
    const bool is_gauge = info.shape.kind != Shape::Kind::counter;
    metrics.push_back(
        {texts.emplace_back(
             fmt::format("accelstat_{}_{}{}", name_of(level), info.name, is_gauge ? "" : "_total")),
         is_gauge ? Metric::Type::gauge : Metric::Type::counter,
         texts.emplace_back(fmt::format("device{}{}{}", info.labels.empty() ? "" : " ", info.labels,
                                        kLabelsAt.at(static_cast<std::size_t>(level)))),
         texts.emplace_back(
             fmt::format("{}, by {}, as of the last poll.", info.meaning, name_of(level)))});
  }

  std::deque<std::string> texts;
  std::vector<Metric> metrics;
};

}  // namespace

const Metric& metric_of(Level level, Quantity quantity) {
  static const LevelMetrics all;
  return all.metrics.at((static_cast<std::size_t>(level) * kQuantities.size()) +
                        static_cast<std::size_t>(quantity));
}

}  // namespace accelstat
