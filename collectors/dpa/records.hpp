#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

/// What DOCA Telemetry writes into our buffers, as its API reference (3.0 to 3.6) lays it out. It
/// is the same on x86-64 and arm64.
namespace accelstat::dpa {

enum class CounterType : std::uint32_t { cumulative = 0, event_tracer = 1 };  // NOLINT(*-enum-size)

/// The largest tracer's buffer that we provide for, in records.
inline constexpr std::uint32_t kMostEventSamples = 1U << 20U;

/// Not always terminated, and not always UTF-8.
using Name = std::array<char, 17>;

inline std::string_view text_of(const Name& name) {
  return {name.data(), ::strnlen(name.data(), name.size())};
}

struct ProcessInfo {
  std::uint32_t process;
  std::uint32_t threads;
  Name name;
};
static_assert(sizeof(ProcessInfo) == 28 && alignof(ProcessInfo) == 4);
static_assert(offsetof(ProcessInfo, threads) == 4 && offsetof(ProcessInfo, name) == 8);

struct ThreadInfo {
  std::uint32_t process;
  std::uint32_t thread;
  Name name;
};
static_assert(sizeof(ThreadInfo) == 28 && alignof(ThreadInfo) == 4);
static_assert(offsetof(ThreadInfo, thread) == 4 && offsetof(ThreadInfo, name) == 8);

/// A thread's totals for the time that its process has been armed.
struct Cumulative {
  std::uint32_t process;
  std::uint32_t thread;
  std::uint64_t ticks;
  std::uint64_t cycles;
  std::uint64_t instructions;
  std::uint64_t executions;
};
static_assert(sizeof(Cumulative) == 40 && alignof(Cumulative) == 8);
static_assert(offsetof(Cumulative, thread) == 4 && offsetof(Cumulative, ticks) == 8);
static_assert(offsetof(Cumulative, cycles) == 16 && offsetof(Cumulative, instructions) == 24);
static_assert(offsetof(Cumulative, executions) == 32);

/// A thread was scheduled in or out. The counts are running totals of its execution unit.
struct Event {
  // NOLINTNEXTLINE(*-enum-size)
  enum class Type : std::uint32_t { empty = 0, in = 1, out = 2, buffer_full = 0xFF };

  std::uint64_t microseconds;
  std::uint64_t cycles;
  std::uint32_t instructions;
  std::uint32_t thread;
  /// Documented as the execution unit. Cards that leave `type` empty count pairs here instead.
  std::uint16_t unit;
  std::uint16_t sample;
  Type type;

  bool operator==(const Event&) const = default;
};
static_assert(sizeof(Event) == 32 && alignof(Event) == 8);
static_assert(offsetof(Event, cycles) == 8 && offsetof(Event, instructions) == 16);
static_assert(offsetof(Event, thread) == 20 && offsetof(Event, unit) == 24);
static_assert(offsetof(Event, sample) == 26 && offsetof(Event, type) == 28);

}  // namespace accelstat::dpa
