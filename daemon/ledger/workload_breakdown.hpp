#pragma once

#include <map>
#include <string>
#include <string_view>

#include "collectors/model/meter_spec.hpp"
#include "daemon/ledger/series_table.hpp"

namespace accelstat {

/// The series of a breakdown below workloads, by one label. Nothing tells when one of its values
/// has ended, so a series goes once it has been idle. Their room is their own, beside the limit.
class WorkloadBreakdown {
 public:
  WorkloadBreakdown(const Breakdown& breakdown, SeriesTable& table, const SeriesSettings& settings)
      : breakdown_(breakdown), table_(table), settings_(settings) {}

  /// `scope` has the device's labels, and `workload` those and the workload's own.
  void add(const LabelSet& scope, const LabelSet& workload, std::string_view value,
           const Work& work, Time now);
  /// Call it only just before a snapshot, as SeriesBudget::sweep() explains.
  void drop_idle(Time now);

 private:
  struct Entry {
    Series* series;
    Time last_work;
  };
  using Values = std::map<std::string, Entry>;

  [[nodiscard]] bool has_room() const;
  Entry& entry_of(const LabelSet& workload, const std::string& value, Time now);

  const Breakdown& breakdown_;
  SeriesTable& table_;
  const SeriesSettings& settings_;
  std::map<std::string, Values> workloads_;  ///< by the text of their labels
};

}  // namespace accelstat
