#include "daemon/export/activity/notices.hpp"

#include <fmt/format.h>

#include <set>

#include "daemon/export/activity/holdings.hpp"
#include "daemon/export/activity/series.hpp"

namespace accelstat::activity {
namespace {

/// Collectors that have the same trouble share a notice.
void add_states(std::vector<Notice>& notices, const DeviceView& view, const Holds& holds) {
  std::map<std::pair<State, std::string>, std::vector<std::string>> names;
  for (const CollectorStatus& collector : view.snapshot->collectors) {
    const State state = view.state_of(collector);
    if (state == State::running || state == State::waiting) continue;
    const auto hold = holds.find({view.snapshot->info.id, collector.name});
    std::string why = fmt::format("{}: {}", name_of(state), view.trouble_of(collector));
    if (!view.stalled && collector.last_error.empty())
      why = hold != holds.end() ? hold->second : name_of(state);
    names[{state, why}].push_back(collector.name);
  }
  for (const auto& [trouble, list] : names) {
    const auto& [state, why] = trouble;
    const bool is_fault =
        state != State::stopped && state != State::paused && state != State::unsupported;
    notices.push_back(
        {is_fault ? "fault" : "note", fmt::format("{}: {}", fmt::join(list, ", "), why)});
  }
}

void add_vitals(std::vector<Notice>& notices, const Device& device) {
  const auto add = [&](const char* name, const char* kind, const char* words, int decimals = 0) {
    const auto found = device.vitals.find(name);
    if (found != device.vitals.end() && found->second > 0)
      notices.push_back({kind, fmt::format("{} since the daemon started: {:.{}f}", words,
                                           found->second, decimals)});
  };
  add("xid", "fault", "Xid errors");
  add("ecc_uncorrected", "fault", "uncorrected ECC errors");
  add("ecc_corrected", "note", "corrected ECC errors");
  add("throttled_by_thermal", "note", "seconds at the thermal limit", 1);
  add("throttled_by_power", "note", "seconds at the power limit", 1);
}

/// A process with no workload stands for itself.
std::string holder_name(const std::string& workload, const std::string& pid,
                        const std::string& name) {
  return workload.empty() ? fmt::format("{} {}", pid, name) : workload;
}

/// With their partitions. Processes have no warm-up, so they are asked, and not their workloads.
/// The name is empty for more than a trace of work that has no known owner.
std::set<std::pair<std::string, std::string>> workers_between(const DeviceSnapshot& earlier,
                                                              const DeviceSnapshot& latest) {
  std::map<std::string, std::string> names;  // by pid
  for (const SharedLabels& info : *latest.totals.process_info) {
    const std::string pid = info->value("process_id");
    names[pid] = holder_name(workload_in(*info), pid, info->value("process_name"));
  }
  auto before = values_of(earlier.totals, Level::process, Quantity::usage_seconds);
  const auto trace =
      static_cast<std::uint64_t>((latest.polled_at - earlier.polled_at).count() / 100);
  std::set<std::pair<std::string, std::string>> workers;
  for_each_series(latest.totals, Level::process, Quantity::usage_seconds,
                  [&](const LabelSet& labels, std::uint64_t total) {
                    const std::string& name = names[labels.value("process_id")];
                    if (growth(before[labels.text()], total) > (name.empty() ? trace : 0))
                      workers.emplace(name, labels.value("partition"));
                  });
  if (!latest.totals.process_info->empty()) return workers;
  // --series.finest-level may have left the processes out.
  for_each_rate(earlier, latest, Quantity::usage_seconds, [&](const LabelSet& labels, auto rate) {
    if (const std::string name = workload_in(labels); !name.empty() && rate.value_or(1) > 0)
      workers.emplace(name, labels.value("partition"));
  });
  return workers;
}

}  // namespace

std::vector<Notice> troubles_of(const DeviceView& view, const Device& device, const Holds& holds) {
  if (view.is_missing) return {{"fault", "the device has gone, or has lost its driver"}};
  std::vector<Notice> notices;
  add_states(notices, view, holds);
  add_vitals(notices, device);
  if (view.snapshot->totals.refusals.sum() > 0)
    notices.push_back({"note", "some threads or processes are not listed; raise --series.limit"});
  return notices;
}

std::vector<Notice> idle_holders(const Device& device, const DeviceSnapshot& earlier,
                                 const DeviceSnapshot& latest) {
  if (!sees_all_work(latest)) return {};
  std::map<std::pair<std::string, std::string>, double> held;  // bytes, by name and partition
  for (const Pool& pool : device.memory) {
    for (const Holder& holder : pool.parts)
      held[{holder_name(holder.workload, holder.id, holder.name), pool.partition}] +=
          static_cast<double>(holder.bytes);
  }
  for (const Allocation& each : device.allocations) {
    if (each.shares.contains("used") && each.shares.at("used") == 0)
      held.try_emplace({each.workload, each.partition});
  }
  const auto workers = workers_between(earlier, latest);
  std::vector<Notice> notices;
  for (const auto& [who, bytes] : held) {
    const auto& [name, partition] = who;
    if (workers.contains(who) || workers.contains({"", partition}) || name.starts_with("overflow "))
      continue;
    const std::string place = partition.empty() ? "this device" : partition;
    notices.push_back(
        {"idle", bytes > 0 ? fmt::format("{} holds {} of {}, and does no work", name,
                                         bytes_text(bytes), place)
                           : fmt::format("{} has reserved {}, and does no work", name, place)});
  }
  return notices;
}

}  // namespace accelstat::activity
