#include "collectors/drm/oa/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace accelstat::oa {

Metrics::Metrics(MetricSet set, Chip chip, const Properties& overrides)
    : set_(std::move(set)), chip_(std::move(chip)) {
  for (const auto& [name, value] : overrides) chip_.properties[name] = value;
  const Generation generation = chip_.platform.generation;
  if (generation < Generation::xe2) {
    // Whatever the set. None counts instructions: only pipe cycles and execution slots.
    busy_ = field_of(chip_.platform.format(), Bank::a, generation == Generation::haswell ? 41 : 0);
  } else {
    busy_ = source_of("GPU_BUSY");
    instructions_ = source_of("XVE_INST_ISSUED_ALL");
  }
}

std::optional<Field> Metrics::source_of(std::string_view counter) const {
  const auto found = std::ranges::find(set_.counters, counter, &MetricSet::Counter::name);
  if (found == set_.counters.end()) return std::nullopt;
  const std::vector<Equation::Read> reads = found->equation.reads();
  if (reads.size() != 1 || reads[0].bank != Bank::pec) return std::nullopt;
  return field_of(chip_.platform.format(), Bank::pec, reads[0].index);
}

std::optional<Number> Metrics::property(const std::string& name) const {
  const auto found = chip_.properties.find(name);
  if (found == chip_.properties.end()) return std::nullopt;
  return Whole{found->second};
}

std::optional<bool> Metrics::holds(const std::optional<Equation>& availability) const {
  if (!availability) return true;
  const auto value =
      availability->evaluate({[](Bank, std::uint64_t) { return std::nullopt; },
                              [this](const std::string& name) { return property(name); }});
  return value ? std::optional{real_of(*value) != 0} : std::nullopt;
}

Result<Registers> Metrics::registers() const {
  Registers registers;
  for (const MetricSet::Block& block : set_.blocks) {
    const auto applies = holds(block.availability);
    if (!applies) {
      return fail(Reason::unsupported, "cannot tell which of the set's registers to write; {}",
                  fmt::join(lacks(), "; "));
    }
    if (!*applies) continue;
    auto& list = registers.at(static_cast<std::size_t>(block.kind));
    list.insert(list.end(), block.registers.begin(), block.registers.end());
  }
  return registers;
}

std::vector<Measure> Metrics::measures() const {
  std::vector<Measure> measures;
  if (busy_) measures.push_back({Quantity::cycles, Method::exact});
  if (instructions_) measures.push_back({Quantity::instructions, Method::exact});
  return measures;
}

Work Metrics::work_in(const Interval& interval) const {
  Work work;
  if (busy_) work[Quantity::cycles] = rise(*busy_, interval.before, interval.after);
  if (instructions_) {
    work[Quantity::instructions] = rise(*instructions_, interval.before, interval.after);
  }
  return work;
}

bool Metrics::may_hide_wrap(const Interval& interval) const {
  // 32 bits of cycles wrap in 1.4 s at 3 GHz.
  return interval.ticks > chip_.timer_hertz * 14 / 10;
}

bool Metrics::outruns_time(const Interval& interval) const {
  // 10 GHz, and 100,000 instructions a cycle.
  const double most_cycles =
      1e10 *
      ((static_cast<double>(interval.ticks) / static_cast<double>(chip_.timer_hertz)) + 0.001);
  const Work work = work_in(interval);
  return static_cast<double>(work[Quantity::cycles]) > most_cycles ||
         static_cast<double>(work[Quantity::instructions]) > most_cycles * 1e5;
}

bool Metrics::outruns_clock(const Interval& interval) const {
  const auto clock = field_of(chip_.platform.format(), Bank::clock);
  return !clock ||
         work_in(interval)[Quantity::cycles] > rise(*clock, interval.before, interval.after);
}

std::vector<Reading> Metrics::evaluate(const Sums& sums) const {
  std::map<std::string_view, Number> values;
  const Equation::Scope scope{[&](Bank bank, std::uint64_t index) {
                                const auto field = field_of(chip_.platform.format(), bank, index);
                                return field ? std::optional{sums[*field]} : std::nullopt;
                              },
                              [&](const std::string& name) {
                                const auto found = values.find(name);
                                return found != values.end() ? found->second : property(name);
                              }};
  std::vector<Reading> readings;
  for (const MetricSet::Counter& counter : set_.counters) {
    const auto result = counter.equation.evaluate(scope);
    if (!result || !std::isfinite(real_of(*result))) continue;
    const Number value = counter.is_real ? Number{real_of(*result)} : Number{whole_of(*result)};
    // Others refer to a counter even where the chip lacks it.
    values.emplace(counter.name, value);
    if (holds(counter.availability).value_or(false)) {
      readings.push_back({counter.name, counter.units, real_of(value)});
    }
  }
  return readings;
}

void Metrics::publish(Sink& sink, const Sums& sums) const {
  sink.clear(kCounter);
  for (const auto& [counter, units, value] : evaluate(sums)) {
    sink.record(kCounter, {set_.name, counter, units}, value);
  }
}

std::vector<std::string> Metrics::lacks() const {
  std::vector<std::string> reasons;
  std::set<std::string> names = set_.properties();
  std::erase_if(names, [this](const std::string& name) { return property(name).has_value(); });
  if (!names.empty()) {
    reasons.push_back(
        fmt::format("the set {} needs properties that this GPU does not state: {}; what depends on "
                    "them is left "
                    "out until they are given with --collector.oa.property=NAME=VALUE",
                    set_.name, fmt::join(names, ", ")));
  }
  for (const MetricSet::Counter& counter : set_.counters) {
    if (std::ranges::any_of(counter.equation.reads(), [this](const Equation::Read& read) {
          return read.bank && !field_of(chip_.platform.format(), *read.bank, read.index);
        })) {
      reasons.push_back(fmt::format(
          "{} of the set {} is left out: it reads a counter that this GPU's reports lack",
          counter.name, set_.name));
    }
  }
  return reasons;
}

void report_losses(Sink& sink, const Losses& losses, std::uint64_t bad_intervals) {
  sink.health().loss("reports", losses[Loss::reports]);
  sink.health().loss("buffer", losses[Loss::buffer]);
  sink.health().loss("bad_interval", bad_intervals);
}

}  // namespace accelstat::oa
