#include "collectors/drm/fdinfo/engines.hpp"

#include <vector>
#include "collectors/drm/engine_names.hpp"

namespace accelstat::fdinfo {

void Engines::declare(Sink& sink, const Client& client) {
  constexpr std::size_t kMostEngines = 32;
  for (const auto& [name, usage] : client.engines) {
    std::vector<Measure> measures;
    if (usage.nanoseconds || (usage.cycles && usage.total_cycles)) {
      measures.push_back({Quantity::busy_seconds, Method::exact});
    }
    if (usage.cycles && !usage.total_cycles) measures.push_back({Quantity::cycles, Method::exact});
    const bool has_room = engines_.size() < kMostEngines || engines_.contains(name);
    if (measures.empty() || !has_room) continue;
    Engine& engine = engines_[name];
    if (engine.label.empty()) engine.label = drm::engine_named(name);
    engine.meter = sink.meter({engine.label, measures});
    engine.is_timed = engine.is_timed || measures.front().quantity == Quantity::busy_seconds;
    engine.capacity = usage.capacity;
  }
  std::map<std::string, double> capacities;
  for (const auto& [name, engine] : engines_) {
    // No sum: amdgpu states none, and names each of its video engines only once it has been used.
    capacities[engine.label] =
        std::max(capacities[engine.label], static_cast<double>(engine.capacity));
  }
  for (const auto& [label, capacity] : capacities) sink.record(kCapacity, {label}, capacity);
}

void Engines::claim_usage(Sink& sink) {
  for (auto& [name, engine] : engines_) {
    if (engine.is_timed) engine.usage = sink.usage({engine.label, Method::exact, Rank::preferred});
  }
}

void Engines::add(Sink& sink, const host::IdentityPtr& owner, const Delta& delta) {
  if (!engines_.contains(delta.engine)) return;
  if (delta.ticks > 0) ticks_[{owner, delta.engine}] += delta.ticks;
  Work work;
  work[Quantity::busy_seconds] = delta.nanoseconds;
  work[Quantity::cycles] = delta.cycles;
  if (work != Work{}) report(sink, owner, engines_.at(delta.engine), work);
}

void Engines::convert_ticks(Sink& sink, std::uint32_t kilohertz) {
  sink.record(kTimerFrequency, {}, kilohertz * 1e3);
  for (const auto& [key, ticks] : std::exchange(ticks_, {})) {
    Engine& engine = engines_.at(key.second);
    const std::uint64_t busy = engine.converter.nanoseconds(ticks, kilohertz);
    report(sink, key.first, engine, amount_of(Quantity::busy_seconds, busy));
  }
}

void Engines::report(Sink& sink, const host::IdentityPtr& owner, const Engine& engine,
                     const Work& work) {
  engine.meter.add_for(owner, work);
  const std::uint64_t busy_ns = work[Quantity::busy_seconds];
  if (engine.usage) engine.usage->add_for(owner, amount_of(Quantity::usage_seconds, busy_ns));
  if (drm::runs_shaders(engine.label)) {
    sink.processes().busy().add(owner, busy_ns);
    history_.add_busy(owner, busy_ns);
  }
}

}  // namespace accelstat::fdinfo
