#include "daemon/ledger/workload_breakdown.hpp"

#include "common/base/text.hpp"

namespace accelstat {

void WorkloadBreakdown::add(const LabelSet& scope, const LabelSet& workload, std::string_view value,
                            const Work& work, Time now) {
  const std::string overflow{kOverflow};
  const Values& known = workloads_[workload.text()];
  std::string name = valid_utf8(value);
  const bool has_its_most = settings_.limit != SeriesSettings::kNoLimit &&
                            known.size() - known.count(overflow) >= breakdown_.most_values;
  if (!known.contains(name) && (has_its_most || !has_room())) name = overflow;
  const bool is_admitted = !known.empty() || has_room();
  Entry& entry =
      entry_of(is_admitted ? workload : LabelSet{scope}.add("unit", overflow), name, now);
  entry.series->add(work);
  entry.last_work = now;
}

bool WorkloadBreakdown::has_room() const {
  return static_cast<double>((table_.size() + 1) * table_.quantities().size()) <=
         breakdown_.share.value_or(1) * static_cast<double>(settings_.limit);
}

WorkloadBreakdown::Entry& WorkloadBreakdown::entry_of(const LabelSet& workload,
                                                      const std::string& value, Time now) {
  const auto [entry, is_new] = workloads_[workload.text()].try_emplace(value);
  if (is_new) {
    entry->second.series = &table_.insert(LabelSet{workload}.add(breakdown_.labels, value));
    if (settings_.warmup > Duration{}) entry->second.series->warming_since = now;
  }
  return entry->second;
}

void WorkloadBreakdown::drop_idle(Time now) {
  for (auto& [workload, values] : workloads_) {
    std::erase_if(values, [&](const auto& value) {
      // Its linger begins only once it has shown its total.
      const bool is_idle = now - value.second.last_work > settings_.linger + settings_.warmup;
      if (is_idle) table_.erase(*value.second.series);
      return is_idle;
    });
  }
  std::erase_if(workloads_, [](const auto& workload) { return workload.second.empty(); });
}

}  // namespace accelstat
