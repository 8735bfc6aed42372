#include "daemon/ledger/meter_series.hpp"

#include <algorithm>
#include <memory>

namespace accelstat {
namespace {

LabelSet with_workload(LabelSet labels, const Workload& workload) {
  labels.add("namespace", workload.pod_namespace).add("pod", workload.pod);
  labels.add("container", workload.container).add("unit", workload.unit);
  labels.add("slurm_job_id", workload.slurm_job_id);
  return labels;
}

LabelSet with_process(LabelSet labels, const Task& process) {
  labels.add("process_id", std::to_string(process.id)).add("process_name", process.name);
  return labels;
}

LabelSet with_thread(LabelSet labels, const Task& thread) {
  labels.add("thread_id", std::to_string(thread.id)).add("thread_name", thread.name);
  return labels;
}

LabelSet with_breakdown(LabelSet labels, const Breakdown* breakdown, LabelValues values) {
  std::string_view names = breakdown != nullptr ? breakdown->labels : "";
  for (const std::string_view value : values) labels.add(take_until(names, ' '), value);
  return labels;
}

LabelSet info_labels(const std::string& device, const Owner& owner, bool has_workload) {
  LabelSet labels = with_process(LabelSet{}.add("device", device), owner.process.value());
  if (has_workload) {
    labels = with_workload(labels, *owner.workload);
    labels.add("pod_uid", owner.workload->pod_uid)
        .add("container_id", owner.workload->container_id);
  } else {
    labels.add("unit", kUnattributed);
  }
  return labels.add("uid", owner.uid ? std::to_string(*owner.uid) : "");
}

}  // namespace

MeterSeries::MeterSeries(LedgerState& state, LabelSet scope, const Breakdown* breakdown,
                         Shape shape)
    : state_(state),
      breakdown_(breakdown),
      shape_(shape),
      device_(table(Level::device).insert(std::move(scope))) {
  if (breakdown == nullptr) return;
  state_.breakdown_tables.emplace(breakdown, &table(Level::thread));
  if (breakdown->below == Level::workload)
    below_workloads_.emplace(*breakdown, table(Level::workload), state_.settings);
}

bool MeterSeries::is_in(const LabelSet& scope, const Breakdown* breakdown) const {
  return breakdown == breakdown_ && scope.text() == device_.labels->text();
}

bool MeterSeries::has(Quantity quantity) const {
  return std::ranges::count(tables_.front().quantities(), quantity) > 0;
}

void MeterSeries::add_quantity(Quantity quantity) {
  for (SeriesTable& each : tables_) {
    each.add_quantity(quantity);
    state_.budget.widen(each);
  }
  for (const auto& [id, process] : processes_) {
    if (process.workload != nullptr) process.workload->held += 1 + process.children.size();
  }
}

void MeterSeries::add(const Owner& owner, const Work& work, LabelValues breakdown) {
  const bool is_devices_gauge = !is_counter() && !owner.process && owner.workload == nullptr;
  if (is_counter() || is_devices_gauge) device_.add(work);
  if (is_devices_gauge) return;
  if (below_workloads_) {
    add_below_workload(owner.workload, work, breakdown);
  } else if (breakdown_ != nullptr) {
    add_to_breakdown(owner, work, breakdown);
  } else if (owner.handle == nullptr || !add_by_handle(*owner.handle, work)) {
    add_by_search(owner, work);
  }
}

bool MeterSeries::add_by_handle(const SeriesHandle& handle, const Work& work) {
  // While a thread is live so are its process and its workload, so one check vouches for all three.
  if (handle.life == 0 || !table(Level::thread).has_life(handle.thread, handle.life)) return false;
  // No part wraps before the device does.
  if (device_.wraps) return false;
  table(Level::workload).add_at(handle.workload, work);
  table(Level::process).add_at(handle.process, work);
  table(Level::thread).add_at(handle.thread, work);
  return true;
}

void MeterSeries::add_by_search(const Owner& owner, const Work& work) {
  const Level finest = finest_level();
  if (finest == Level::workload) add_to_workload(owner, nullptr, work);
  if (finest < Level::process) return;

  Process* process = process_of(owner);
  add_to_workload(owner, process, work);
  (process != nullptr ? *process->series : catch_all(Level::process, kOverflow)).add(work);
  if (finest < Level::thread || process == nullptr || !owner.thread) return;

  Series* thread = child_of(*process, owner.thread, {});
  if (thread == nullptr) return;
  thread->add(work);

  // A handle marks neither the time, by which recorded owners end, nor a gauge as set.
  const bool takes_handle = state_.id_space != IdSpace::recorded && is_counter();
  if (takes_handle && owner.handle != nullptr && process->workload_series != nullptr) {
    *owner.handle = {table(Level::thread).life_at(thread->place), process->workload_series->place,
                     process->series->place, thread->place};
  }
}

void MeterSeries::add_to_workload(const Owner& owner, const Process* process, const Work& work) {
  if (process != nullptr && process->workload_series != nullptr) {
    process->workload_series->add(work);
    return;
  }
  LiveWorkload* workload = live_workload(owner.workload);
  series_of(workload, owner.workload).add(work);
  if (workload != nullptr && !workload->series.empty()) workload->last_loose_work = state_.now;
}

void MeterSeries::add_below_workload(const Workload* workload, const Work& work,
                                     LabelValues values) {
  if (finest_level() < Level::workload || !below_workloads_) return;
  const LabelSet& scope = *device_.labels;
  LabelSet labels = workload != nullptr ? with_workload(scope, *workload) : scope;
  if (labels.text() == scope.text()) labels.add("unit", kUnattributed);
  below_workloads_->add(scope, labels, *values.begin(), work, state_.now);
}

void MeterSeries::add_to_breakdown(const Owner& owner, const Work& work, LabelValues values) {
  const Level finest = finest_level();
  if (finest < Level::process) return;
  Process* process = process_of(owner);
  if (process == nullptr) {
    catch_all(Level::process, kOverflow).add(work);
    return;
  }
  Series* child = child_of(*process, finest == Level::thread ? owner.thread : std::nullopt, values);
  (child != nullptr ? child : process->series)->add(work);
}

LiveWorkload* MeterSeries::live_workload(const Workload* workload) {
  if (workload == nullptr) return nullptr;
  const std::string key = with_workload({}, *workload).text();
  // A workload that calls itself by a catch-all's name must not open that series a second time.
  const bool nameless = key.empty() || key == LabelSet{}.add("unit", kUnattributed).text() ||
                        key == LabelSet{}.add("unit", kOverflow).text();
  return nameless ? nullptr : &state_.workloads[key];
}

Series& MeterSeries::series_of(LiveWorkload* live, const Workload* workload) {
  if (live == nullptr) return catch_all(Level::workload, kUnattributed);
  if (const auto known = live->series.find(this); known != live->series.end())
    return *known->second;
  Series* series = open(Level::workload, nullptr, with_workload(*device_.labels, *workload));
  if (series == nullptr) return catch_all(Level::workload, kOverflow);
  live->series.emplace(this, series);
  return *series;
}

/// Null if there is no room for it. It counts as at work now.
MeterSeries::Process* MeterSeries::process_of(const Owner& owner) {
  if (!owner.process) {
    if (unattributed_.series == nullptr)
      unattributed_.series = &catch_all(Level::process, kUnattributed);
    return &unattributed_;
  }
  const Task& task = *owner.process;
  if (const auto live = processes_.find(task.id); live != processes_.end()) {
    live->second.last_work = state_.now;
    return &live->second;
  }
  LiveWorkload* workload = live_workload(owner.workload);
  Series* series = open(Level::process, workload, with_process(*device_.labels, task));
  if (series == nullptr) return nullptr;

  const auto info = info_labels(state_.device, owner, workload != nullptr);
  series->info = std::make_unique<Series::Info>(
      Series::Info{std::make_shared<const LabelSet>(info), task.id, ++state_.processes_opened});
  if (workload != nullptr) ++workload->processes;
  Series* above = breakdown_ == nullptr ? &series_of(workload, owner.workload) : nullptr;
  return &processes_.emplace(task.id, Process{series, above, workload, state_.now}).first->second;
}

/// The same.
Series* MeterSeries::child_of(Process& process, const std::optional<Task>& thread,
                              LabelValues values) {
  ChildKey key{thread ? std::optional{thread->id} : std::nullopt,
               with_breakdown({}, breakdown_, values).text()};
  if (const auto live = process.children.find(key); live != process.children.end()) {
    live->second.last_work = state_.now;
    return live->second.series;
  }
  const LabelSet& above = *process.series->labels;
  LabelSet labels =
      with_breakdown(thread ? with_thread(above, *thread) : above, breakdown_, values);
  if (labels.text() == above.text()) return nullptr;  // empty values are no labels
  Series* series = open(Level::thread, process.workload, std::move(labels));
  if (series == nullptr) return nullptr;
  table(Level::thread).life_at(series->place) = ++state_.threads_opened;
  process.children.emplace(std::move(key), Child{series, state_.now});
  return series;
}

/// `unattributed` and `overflow` stand outside the limit and never end.
Series& MeterSeries::catch_all(Level level, std::string_view value) {
  LabelSet labels = *device_.labels;
  labels.add(level == Level::workload ? "unit" : "process_id", value);
  if (Series* series = table(level).find(labels)) return *series;
  return warm_up(table(level).insert(std::move(labels)));
}

Series* MeterSeries::open(Level level, LiveWorkload* workload, LabelSet labels) {
  // A process also has its accelstat_process_info.
  const std::size_t cost = table(level).quantities().size() + (level == Level::process ? 1 : 0);
  const bool is_new = table(level).find(labels) == nullptr;
  Series* series = is_within_share(level, workload, cost)
                       ? state_.budget.open(table(level), std::move(labels), cost)
                       : nullptr;
  if (series == nullptr) {
    ++state_.refusals[level];
    return nullptr;
  }
  if (workload != nullptr) workload->held += series->cost;
  return is_new ? &warm_up(*series) : series;
}

/// Of its workload, and of its breakdown on all engines and partitions together.
bool MeterSeries::is_within_share(Level level, const LiveWorkload* workload,
                                  std::size_t cost) const {
  if (workload != nullptr && workload->held + cost > state_.budget.workload_share(level))
    return false;
  if (level != Level::thread || breakdown_ == nullptr || !breakdown_->share) return true;
  std::size_t held = cost;
  for (auto [each, end] = state_.breakdown_tables.equal_range(breakdown_); each != end; ++each) {
    held += each->second->size() * each->second->quantities().size();
  }
  return static_cast<double>(held) <=
         *breakdown_->share * static_cast<double>(state_.settings.limit);
}

/// increase() misses what a counter is born with, so a new workload is first shown at 0.
Series& MeterSeries::warm_up(Series& series) const {
  if (series.table->level() == Level::workload && state_.settings.warmup > Duration{} &&
      is_counter()) {
    series.warming_since = state_.now;
  }
  return series;
}

void MeterSeries::end_warmup(Time begun_by) {
  for (Series* series : table(Level::workload).all()) {
    if (series->warming_since <= begun_by) series->warming_since.reset();
  }
}

void MeterSeries::unset() {
  for (SeriesTable& each : tables_) {
    if (shape_.kind == Shape::Kind::peak) each.keep_peaks();
    each.reset();
  }
}

void MeterSeries::end(const Owner& owner) {
  const auto live = owner.process ? processes_.find(owner.process->id) : processes_.end();
  if (owner.process && live == processes_.end()) return;
  Process& process = owner.process ? live->second : unattributed_;
  if (owner.thread) {
    auto child = process.children.lower_bound({owner.thread->id, ""});
    for (; child != process.children.end() && child->first.first == owner.thread->id;
         child = process.children.erase(child)) {
      close(*child->second.series, process.workload);
    }
  } else if (owner.process) {
    close(process);
    processes_.erase(live);
  }
}

void MeterSeries::end_children_if(Process& process, const auto& has_ended) {
  std::erase_if(process.children, [&](const auto& entry) {
    const bool ends = has_ended(entry.second);
    if (ends) this->close(*entry.second.series, process.workload);
    return ends;
  });
}

/// `has_ended` is asked about each Child, and then about each Process that has none left.
void MeterSeries::end_owners_if(const auto& has_ended) {
  end_children_if(unattributed_, has_ended);
  for (auto& [id, process] : processes_) end_children_if(process, has_ended);
  std::erase_if(processes_, [&](const auto& entry) {
    const bool ends = entry.second.children.empty() && has_ended(entry.second);
    if (ends) this->close(entry.second);
    return ends;
  });
}

void MeterSeries::end_idle_threads(Time idle_since) {
  const auto is_idle = [&](const Child& child) { return child.last_work <= idle_since; };
  end_children_if(unattributed_, is_idle);
  for (auto& [id, process] : processes_) end_children_if(process, is_idle);
}

void MeterSeries::end_idle(Time idle_since) {
  end_owners_if([&](const auto& owner) { return owner.last_work <= idle_since; });
}

void MeterSeries::end_unset() {
  end_owners_if([](const auto& owner) { return !owner.series->is_reported; });
}

void MeterSeries::close(Series& series, LiveWorkload* workload) {
  series.table->life_at(series.place) = 0;
  if (workload != nullptr) workload->held -= series.cost;
  if (is_gauge()) {
    state_.budget.drop(series);
  } else {
    state_.budget.close(series, state_.now);
  }
}

void MeterSeries::close(const Process& process) {
  // Threads first, so that none is ever left without its process's series.
  for (const auto& [key, child] : process.children) close(*child.series, process.workload);
  close(*process.series, process.workload);
  if (process.workload != nullptr) --process.workload->processes;
}

Table MeterSeries::empty_table(Level level) {
  Table empty{level, breakdown_, device_.labels, {}};
  for (const Quantity quantity : table(level).quantities()) {
    Column column{&metric_of(level, quantity), quantity, info_of(quantity).name};
    if (breakdown_ != nullptr) {
      column.metric =
          std::ranges::find(breakdown_->families, quantity, &Breakdown::Family::first)->second;
      column.key = column.metric->short_name();
      if (column.key.starts_with(breakdown_->name))
        column.key.remove_prefix(breakdown_->name.size() + 1);
    }
    empty.columns.push_back(column);
  }
  return empty;
}

void MeterSeries::snapshot(std::vector<Table>& tables) {
  const auto copy = [&](Level level, bool only_reported) {
    Table& copied = tables.emplace_back(empty_table(level));
    if (only_reported || is_gauge()) {
      table(level).copy_reported_to(copied);
    } else {
      table(level).copy_all_to(copied);
    }
  };
  const Level finest = finest_level();
  if (breakdown_ == nullptr) {
    for (const Level level : kLevels) {
      if (level <= finest && shape_.has(level)) copy(level, false);
    }
  } else if (below_workloads_) {
    below_workloads_->drop_idle(state_.now);
    if (finest >= Level::workload) copy(Level::workload, false);
  } else if (finest < Level::process) {
    copy(Level::device, false);
  } else {
    copy(Level::thread, false);
    copy(Level::process, true);  // what found no room, which is seldom any
  }
}

}  // namespace accelstat
