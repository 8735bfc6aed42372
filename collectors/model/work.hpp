#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "collectors/model/level.hpp"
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
  estimated_energy_joules,
  memory_bytes,
  memory_peak_bytes,
  memory_capacity_bytes,
  usage_seconds,
  held_seconds,
  allocated_seconds,
  estimated_core_seconds,
};

/// What the quantities of one meter must have in common.
struct Shape {
  /// A counter is added to, and a gauge is set anew at each poll. A peak is set like a gauge, shows
  /// the highest value of any poll, and lingers like a counter.
  enum class Kind : std::uint8_t { counter, gauge, peak };

  Kind kind = Kind::counter;
  Level coarsest = Level::device;
  Level finest = Level::thread;

  [[nodiscard]] constexpr bool has(Level level) const {
    return level >= coarsest && level <= finest;
  }
  bool operator==(const Shape&) const = default;
};

struct QuantityInfo {
  Quantity quantity;
  std::string_view name;
  std::string_view meaning;
  /// It is counted in whole numbers of the last decimal place: with 9, seconds are nanoseconds.
  unsigned decimals = 0;
  /// For the manual: the labels that its meters may add to each level's own.
  std::string_view labels = "engine";
  Shape shape{};

  /// What one published unit is counted as.
  [[nodiscard]] constexpr std::uint64_t scale() const {
    std::uint64_t scale = 1;
    for (unsigned place = 0; place < decimals; ++place) scale *= 10;
    return scale;
  }
};

inline constexpr Shape kCounterToProcess{.finest = Level::process};
inline constexpr Shape kWorkloadCounter{.coarsest = Level::workload, .finest = Level::workload};

inline constexpr std::array kQuantities{
    QuantityInfo{Quantity::cycles, "cycles", "Clock cycles spent"},
    QuantityInfo{Quantity::instructions, "instructions", "Instructions issued"},
    QuantityInfo{Quantity::executions, "executions",
                 "GPU submissions, kernel launches or DPA thread runs", 0, "engine partition"},
    QuantityInfo{Quantity::busy_seconds, "busy_seconds", "Time spent running", 9,
                 "engine partition"},
    QuantityInfo{Quantity::sampled_waves, "sampled_waves", "Waves whose instructions were traced"},
    QuantityInfo{Quantity::waves, "waves", "Waves started on the traced shader engines"},
    QuantityInfo{Quantity::wave_cycles, "wave_cycles",
                 "Cycles from start to end of all waves on the traced shader engines"},
    QuantityInfo{Quantity::estimated_cycles, "estimated_cycles", "Estimated clock cycles spent"},
    QuantityInfo{Quantity::estimated_instructions, "estimated_instructions",
                 "Estimated instructions issued"},
    QuantityInfo{Quantity::estimated_busy_seconds, "estimated_busy_seconds",
                 "Estimated time spent running", 9, "engine partition"},
    QuantityInfo{Quantity::energy_joules, "energy_joules",
                 "Energy that the device's own counter measured", 6, "",
                 Shape{.finest = Level::device}},
    QuantityInfo{Quantity::estimated_energy_joules, "estimated_energy_joules",
                 "Energy, shared by usage", 6, "partition", kCounterToProcess},
    QuantityInfo{Quantity::memory_bytes, "memory_bytes", "Memory held", 0, "partition memory",
                 Shape{Shape::Kind::gauge, Level::device, Level::process}},
    QuantityInfo{Quantity::memory_peak_bytes, "memory_peak_bytes",
                 "The most memory held at one poll", 0, "partition memory",
                 Shape{Shape::Kind::peak, Level::workload, Level::process}},
    QuantityInfo{Quantity::memory_capacity_bytes, "memory_capacity_bytes", "The size of the memory",
                 0, "partition memory", Shape{Shape::Kind::gauge, Level::device, Level::device}},
    QuantityInfo{Quantity::usage_seconds, "usage_seconds",
                 "Busy time that the driver or card reports, for ranking and billing", 9,
                 "engine partition", kCounterToProcess},
    QuantityInfo{Quantity::held_seconds, "held_seconds", "Time with memory on the device", 9,
                 "partition", kWorkloadCounter},
    QuantityInfo{Quantity::allocated_seconds, "allocated_seconds",
                 "Time reserved by a scheduler, times the share of the device", 9, "partition",
                 kWorkloadCounter},
    QuantityInfo{Quantity::estimated_core_seconds, "estimated_core_seconds",
                 "Time weighted by the share of multiprocessors or tensor units at work", 9,
                 "engine partition kind", kCounterToProcess},
};

constexpr const QuantityInfo& info_of(Quantity quantity) {
  return kQuantities.at(static_cast<std::size_t>(quantity));
}

/// An amount of each quantity.
using Work = Counts<Quantity, kQuantities.size()>;

inline Work amount_of(Quantity quantity, std::uint64_t value) {
  Work work;
  work[quantity] = value;
  return work;
}

/// What a process belongs to. Any field may be empty.
struct Workload {
  std::string pod_namespace{};
  std::string pod{};
  std::string container{};
  std::string unit{};
  std::string slurm_job_id{};
  std::string pod_uid{};
  std::string container_id{};

  /// Only what labels its series.
  [[nodiscard]] Workload without_ids() const {
    return {pod_namespace, pod, container, unit, slurm_job_id};
  }

  auto operator<=>(const Workload&) const = default;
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
  std::optional<std::uint32_t> uid{};  ///< of the process
};

}  // namespace accelstat
