#include "daemon/devices/memory_meters.hpp"

#include <set>

namespace accelstat {

void MemoryMeters::hold(MemoryPool pool, const host::IdentityPtr& who, std::uint64_t bytes,
                        Rank rank) {
  if (bytes == 0 || !who || !who->process) return;
  Holding& holding = figures_of(pool).holdings[who->process->id];
  holding.who = who;
  (rank == Rank::fallback ? holding.fallback_bytes : holding.bytes) += bytes;
}

bool MemoryMeters::has_own_figures() const {
  for (const auto& [partition, pools] : partitions_) {
    for (const auto& [kind, figures] : pools) {
      if (figures.used || figures.capacity) return true;
    }
  }
  return false;
}

void MemoryMeters::end_poll(Duration elapsed) {
  ledger_.unset_gauges(kSharedMeter);
  for (const auto& [partition, pools] : partitions_) {
    for (const auto& [kind, figures] : pools) set_gauges({kind, partition}, figures);
    add_held_time(partition, pools, elapsed);
  }
}

MeterId MemoryMeters::open(Quantity quantity, std::string_view partition,
                           std::optional<MemoryKind> kind) {
  const std::array measures{Measure{quantity, Method::exact}};
  const MeterSpec spec{.measures = measures,
                       .partition = partition,
                       .label = {"memory", kind ? name_of(*kind) : ""}};
  return ledger_.open(kSharedMeter, spec).value();
}

void MemoryMeters::set_gauges(MemoryPool pool, const Figures& figures) {
  const MeterId gauge = open(Quantity::memory_bytes, pool.partition, pool.kind);
  const MeterId peak = open(Quantity::memory_peak_bytes, pool.partition, pool.kind);
  if (figures.used) ledger_.add(gauge, {}, amount_of(Quantity::memory_bytes, *figures.used));
  if (figures.capacity) {
    ledger_.add(open(Quantity::memory_capacity_bytes, pool.partition, pool.kind), {},
                amount_of(Quantity::memory_capacity_bytes, *figures.capacity));
  }
  for (const auto& [pid, holding] : figures.holdings) {
    const Owner owner = processes_.owner(holding.who);
    const std::uint64_t bytes = holding.bytes > 0 ? holding.bytes : holding.fallback_bytes;
    ledger_.add(gauge, owner, amount_of(Quantity::memory_bytes, bytes));
    ledger_.add(peak, owner, amount_of(Quantity::memory_peak_bytes, bytes));
  }
}

void MemoryMeters::add_held_time(std::string_view partition, const Pools& pools, Duration elapsed) {
  // Two lives of one container have the same labels, and hold the device only once.
  std::set<Workload> holders;
  for (const auto& [kind, figures] : pools) {
    for (const auto& [pid, holding] : figures.holdings)
      holders.insert(processes_.owner(holding.who).workload->without_ids());
  }
  const MeterId meter = open(Quantity::held_seconds, partition, std::nullopt);
  const Work time = amount_of(Quantity::held_seconds, static_cast<std::uint64_t>(elapsed.count()));
  for (const Workload& workload : holders) ledger_.add(meter, {.workload = &workload}, time);
}

}  // namespace accelstat
