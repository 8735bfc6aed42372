#include "daemon/ledger/ledger.hpp"

#include <algorithm>
#include <map>

namespace accelstat {
namespace {

Shape shape_of(const Measure& measure) { return info_of(measure.quantity).shape; }

Result<void> check(const MeterSpec& spec) {
  for (const Measure& measure : spec.measures) {
    const std::string_view name = info_of(measure.quantity).name;
    if (shape_of(measure) != shape_of(spec.measures.front())) {
      return fail(Reason::failed, "{} needs its own meter: its kind or its levels differ", name);
    }
    if (spec.breakdown != nullptr && std::ranges::count(spec.breakdown->families, measure.quantity,
                                                        &Breakdown::Family::first) == 0) {
      return fail(Reason::failed, "the breakdown {} has no metric for {}", spec.breakdown->name,
                  name);
    }
  }
  return {};
}

}  // namespace

Ledger::Ledger(std::string device, IdSpace id_space, const SeriesSettings& settings)
    : state_{std::move(device), id_space} {
  configure(settings);
}

void Ledger::configure(const SeriesSettings& settings) {
  // Series of a level that is no longer published would otherwise hold their room for ever.
  for (MeterSeries& each : series_) {
    if (settings.finest_level == state_.settings.finest_level) break;
    if (settings.finest_level < Level::thread) each.end_idle_threads(Time::max());
    if (settings.finest_level < Level::process) each.end_idle(Time::max());
  }
  state_.settings = settings;
  state_.budget.set_limit(settings.limit);
}

void Ledger::advance(Time now) {
  state_.now = now;
  for (MeterSeries& each : series_) {
    if (state_.id_space == IdSpace::recorded) each.end_idle(now - state_.settings.linger);
    each.end_warmup(now - state_.settings.warmup);
  }
  end_idle_workloads();
}

Result<MeterId> Ledger::open(std::string_view collector, const MeterSpec& spec) {
  LabelSet scope;
  scope.add("device", state_.device).add("engine", spec.engine).add("partition", spec.partition);
  scope.add(spec.label.first, spec.label.second);
  auto parts = check(spec).and_then([&] { return find_parts(collector, scope, spec); });
  if (!parts) return Failure{parts.error()};
  for (const Measure& measure : spec.measures) {
    if (parts->empty())
      parts->push_back(&series_.emplace_back(state_, scope, spec.breakdown, shape_of(measure)));
    const auto has_it = [&](const MeterSeries* part) { return part->has(measure.quantity); };
    if (std::ranges::none_of(*parts, has_it)) parts->front()->add_quantity(measure.quantity);
  }
  for (MeterSeries* part : *parts) part->collector = collector;

  auto meter = std::ranges::find(meters_, *parts);
  if (meter == meters_.end()) meter = meters_.insert(meter, *std::move(parts));
  return static_cast<MeterId>(meter - meters_.begin());
}

Result<Ledger::Parts> Ledger::find_parts(std::string_view collector, const LabelSet& scope,
                                         const MeterSpec& spec) {
  Parts parts;
  for (MeterSeries& each : series_) {
    if (!each.is_in(scope, spec.breakdown)) continue;
    const auto shared = std::ranges::find_if(
        spec.measures, [&](const Measure& measure) { return each.has(measure.quantity); });
    if (shared == spec.measures.end()) continue;
    if (!each.collector.empty() && each.collector != collector) {
      return fail(Reason::busy, "{} already reports the {} of {}; switch one of the two off",
                  each.collector, info_of(shared->quantity).name, scope.text());
    }
    parts.push_back(&each);
  }
  return parts;
}

void Ledger::add(MeterId meter, const Owner& owner, const Work& work, LabelValues breakdown) {
  for (MeterSeries* part : meters_[static_cast<std::size_t>(meter)])
    part->add(owner, work, breakdown);
}

void Ledger::end(const Owner& owner) {
  for (MeterSeries& each : series_) each.end(owner);
}

void Ledger::unset_gauges(std::string_view collector) {
  for (MeterSeries& each : series_) {
    if (!each.is_counter() && each.collector == collector) each.unset();
  }
}

void Ledger::release(std::string_view collector) {
  for (MeterSeries& each : series_) {
    if (each.collector != collector) continue;
    each.end_idle(Time::max());
    each.collector.clear();
  }
}

void Ledger::end_idle_workloads() {
  std::erase_if(state_.workloads, [&](const auto& entry) {
    const LiveWorkload& workload = entry.second;
    const bool is_working =
        workload.last_loose_work && state_.now - *workload.last_loose_work < state_.settings.linger;
    if (workload.processes > 0 || is_working) return false;
    for (const auto& [meter, series] : workload.series) meter->close(*series, nullptr);
    return true;
  });
}

void Ledger::end_warmup() {
  for (MeterSeries& each : series_) each.end_warmup(Time::max());
}

Totals Ledger::snapshot() {
  for (MeterSeries& each : series_) {
    if (each.is_gauge()) each.end_unset();
  }
  state_.budget.sweep(state_.now, state_.settings.linger);
  Totals totals;
  for (MeterSeries& each : series_) each.snapshot(totals.tables);
  if (state_.settings.finest_level >= Level::process) {
    update_process_info();
    totals.process_info = process_info_;
  }
  totals.refusals = state_.refusals;
  return totals;
}

/// One entry for each id, that of its newest owner, so that queries can join on the id.
void Ledger::update_process_info() {
  std::pair basis{state_.processes_opened, std::vector<RowList>{}};
  for (MeterSeries& each : series_) basis.second.push_back(each.table(Level::process).labels());
  if (process_info_ && basis == process_info_basis_) return;

  std::map<std::uint64_t, const Series::Info*> newest;
  for (MeterSeries& each : series_) {
    for (const Series* series : each.table(Level::process).all()) {
      if (!series->info) continue;
      const Series::Info*& info = newest[series->info->id];
      if (info == nullptr || info->serial < series->info->serial) info = series->info.get();
    }
  }
  auto labels = std::make_shared<std::vector<SharedLabels>>();
  for (const auto& [id, info] : newest) labels->push_back(info->labels);
  process_info_ = std::move(labels);
  process_info_basis_ = std::move(basis);
}

}  // namespace accelstat
