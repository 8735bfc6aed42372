#pragma once

#include <array>
#include <cstdint>

#include "collectors/dpa/records.hpp"

/// The file that `accelstat record` makes of a card, which docs/reference.md describes. Users keep
/// these, so every version must stay readable.
namespace accelstat::dpa::tape {

inline constexpr std::array<char, 8> kMagic{'A', 'C', 'C', 'E', 'L', 'D', 'P', 'A'};
inline constexpr std::uint32_t kVersion = 1;
inline constexpr std::uint64_t kEveryId = UINT64_MAX;
/// Twice the largest tracer's buffer, and some.
inline constexpr std::uint32_t kLargestRecord = 65U << 20U;

struct Heading {
  std::array<char, 8> magic;
  std::uint32_t version;
  CounterType type;
  std::uint64_t process;  ///< the only one that was counted, or kEveryId
  std::uint64_t thread;
};

enum class Type : std::uint32_t {  // NOLINT(performance-enum-size): as in the file
  lists = 1,                       ///< Lists, then the processes and the threads
  baseline = 2,                    ///< the next poll counts nothing
  cumulative = 3,                  ///< the rows
  events = 4,                      ///< Events, then those that have changed
  poll = 5,    ///< Poll, then a State for each process. It counts what was read since the last
  arming = 6,  ///< a process's id: its counters are about to start
};

struct Header {
  Type type;
  std::uint32_t size;  ///< of what follows
};

struct Lists {
  std::uint32_t processes;
  std::uint32_t threads;
};

/// A card returns a tracer's whole buffer at each read, of which little is new.
struct Events {
  std::uint32_t process;
  std::uint32_t total;
  std::uint32_t first_changed;
  std::uint32_t unused;
};

struct Poll {
  std::uint64_t time_ns;
  std::uint32_t timer_kilohertz;
  std::uint32_t event_capacity;
};

struct State {
  std::uint32_t process;
  std::uint32_t arming;  ///< an Arming
};

static_assert(sizeof(Heading) == 32 && sizeof(Header) == 8 && sizeof(Lists) == 8 &&
              sizeof(Events) == 16 && sizeof(Poll) == 16 && sizeof(State) == 8);

}  // namespace accelstat::dpa::tape
