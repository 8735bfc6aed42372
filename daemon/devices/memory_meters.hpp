#pragma once

#include <map>
#include <optional>
#include <string>

#include "collectors/host/proc/processes.hpp"
#include "collectors/memory.hpp"
#include "daemon/ledger/ledger.hpp"

namespace accelstat {

/// Gathers what the collectors of one device say of its memory in a poll, and then gives the ledger
/// the gauges, the peaks and the held seconds.
class MemoryMeters {
 public:
  MemoryMeters(Ledger& ledger, host::Processes& processes)
      : ledger_(ledger), processes_(processes) {}

  // As in Memory.
  void hold(MemoryPool pool, const host::IdentityPtr& who, std::uint64_t bytes, Rank rank);
  void set_used(MemoryPool pool, std::uint64_t bytes) { figures_of(pool).used = bytes; }
  void set_capacity(MemoryPool pool, std::uint64_t bytes) { figures_of(pool).capacity = bytes; }
  [[nodiscard]] bool has_own_figures() const;

  void begin_poll() { partitions_.clear(); }
  /// What is held now is taken to have been held for `elapsed`.
  void end_poll(Duration elapsed);

 private:
  struct Holding {
    host::IdentityPtr who;
    std::uint64_t bytes = 0;
    std::uint64_t fallback_bytes = 0;
  };
  struct Figures {
    std::optional<std::uint64_t> used;
    std::optional<std::uint64_t> capacity;
    std::map<std::uint64_t, Holding> holdings;  ///< by pid
  };
  using Pools = std::map<MemoryKind, Figures>;

  Figures& figures_of(MemoryPool pool) {
    return partitions_[std::string{pool.partition}][pool.kind];
  }
  MeterId open(Quantity quantity, std::string_view partition, std::optional<MemoryKind> kind);
  void set_gauges(MemoryPool pool, const Figures& figures);
  void add_held_time(std::string_view partition, const Pools& pools, Duration elapsed);

  Ledger& ledger_;
  host::Processes& processes_;
  std::map<std::string, Pools> partitions_;
};

}  // namespace accelstat
