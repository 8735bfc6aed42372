#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/counts.hpp"

namespace accelstat {

enum class Quantity : std::uint8_t {
  cycles,
  instructions,
  executions,
  busy_seconds,
  sampled_waves,
  waves,
  wave_cycles,
  estimated_cycles,
  estimated_instructions,
  estimated_busy_seconds,
  energy_joules,
  memory_bytes,
};

struct QuantityInfo {
  /// A counter is added to, and a gauge is set anew at each poll.
  enum class Kind : std::uint8_t { counter, gauge };

  Quantity quantity;
  std::string_view name;
  std::string_view meaning;
  /// It is counted in whole numbers of the last decimal place: with 9, seconds are nanoseconds.
  unsigned decimals = 0;
  Kind kind = Kind::counter;
  /// The manual leaves out a quantity that no collector reports.
  bool is_in_use = true;

  /// What one published unit is counted as.
  [[nodiscard]] constexpr std::uint64_t scale() const {
    std::uint64_t scale = 1;
    for (unsigned place = 0; place < decimals; ++place) scale *= 10;
    return scale;
  }
};

inline constexpr std::array kQuantities{
    QuantityInfo{Quantity::cycles, "cycles", "Clock cycles spent"},
    QuantityInfo{Quantity::instructions, "instructions", "Instructions issued"},
    QuantityInfo{Quantity::executions, "executions",
                 "Jobs submitted, kernels dispatched or threads activated"},
    QuantityInfo{Quantity::busy_seconds, "busy_seconds", "Time spent running", 9},
    QuantityInfo{Quantity::sampled_waves, "sampled_waves", "Waves whose instructions were traced"},
    QuantityInfo{Quantity::waves, "waves", "Waves started on the traced shader engines"},
    QuantityInfo{Quantity::wave_cycles, "wave_cycles",
                 "Cycles from start to end of all waves on the traced shader engines"},
    QuantityInfo{Quantity::estimated_cycles, "estimated_cycles", "Estimated clock cycles spent"},
    QuantityInfo{Quantity::estimated_instructions, "estimated_instructions",
                 "Estimated instructions issued"},
    QuantityInfo{Quantity::estimated_busy_seconds, "estimated_busy_seconds",
                 "Estimated time spent running", 9},
    QuantityInfo{Quantity::energy_joules, "energy_joules", "Energy used", 6,
                 QuantityInfo::Kind::counter, false},
    QuantityInfo{Quantity::memory_bytes, "memory_bytes", "Device memory held", 0,
                 QuantityInfo::Kind::gauge, false},
};

constexpr const QuantityInfo& info_of(Quantity quantity) {
  return kQuantities.at(static_cast<std::size_t>(quantity));
}

/// An amount of each quantity.
using Work = Counts<Quantity, kQuantities.size()>;

/// What a process belongs to. Any field may be empty.
struct Workload {
  std::string pod_namespace{};
  std::string pod{};
  std::string container{};
  std::string unit{};
  std::string slurm_job_id{};
  std::string pod_uid{};
  std::string container_id{};

  bool operator==(const Workload&) const = default;
};

/// A process or a thread. The name is raw bytes, and may be empty.
struct Task {
  std::uint64_t id = 0;
  std::string_view name{};
};

/// Where the ledger keeps a thread's totals. A collector that reports thousands of threads at each
/// poll keeps one for each, to spare the ledger its search. Only the ledger reads or writes it, and
/// it can tell one that is out of date.
struct SeriesHandle {
  std::uint64_t life = 0;
  std::uint32_t workload = 0;
  std::uint32_t process = 0;
  std::uint32_t thread = 0;
};

/// Who did some work, as far as it is known. It borrows its text for the length of one call.
struct Owner {
  std::optional<Task> process{};
  std::optional<Task> thread{};
  const Workload* workload = nullptr;
  SeriesHandle* handle = nullptr;
};

}  // namespace accelstat
