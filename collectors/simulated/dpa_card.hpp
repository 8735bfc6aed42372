#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "collectors/simulated/shared_memory.hpp"
#include "common/base/result.hpp"

namespace accelstat::simulated {

/// What a DPA thread does in some executions.
struct DpaWork {
  std::uint64_t ticks = 0;
  std::uint64_t cycles = 0;
  std::uint64_t instructions = 0;
  std::uint64_t executions = 0;

  DpaWork& operator+=(const DpaWork& more);
  bool operator==(const DpaWork&) const = default;
};

/// A BlueField's DPA, as its documentation and the reports of its users describe it. It holds no
/// pointer and starts as zeros, so that it can lie in memory that several programs share, as a
/// real card's state outlives the program that set it.
class DpaCard {
 public:
  static constexpr std::uint32_t kMostProcesses = 4096;  ///< also the bound of their ids
  static constexpr std::uint32_t kMostThreads = 65536;
  static constexpr std::uint32_t kAll = 0xFFFFFFFF;
  static constexpr std::uint32_t kCumulative = 0;
  static constexpr std::uint32_t kTracer = 1;

  /// The answers that real cards may give to what nobody has published. All false is how one card
  /// was seen to behave, or else the likelier answer.
  struct Quirks {
    bool documented_events;  ///< records have types and units, and a mark ends a full buffer
    bool start_clears_totals;
    bool start_keeps_events;      ///< and then writes over them, from the beginning
    bool ignores_single_process;  ///< start and stop succeed but do nothing, unless for all
    bool misses_later_threads;    ///< in cumulative mode too
    bool hides_state;             ///< get_counter_state and get_counter_type fail
    bool arming_needs_rawio;      ///< as a register write of fwctl's widest scope does
  };

  struct Faults {
    bool unbound;
    bool hung;                 ///< calls do not return
    std::uint32_t capability;  ///< the error that cap_is_supported gives
    std::uint32_t reads;       ///< the error that every read gives
    bool reads_all_ones;
    bool overstates_counts;
  };

  using Name = std::array<char, 17>;

  struct Process {
    bool alive;
    bool active;
    std::uint32_t type;
    Name name;
    std::uint32_t threads;
    std::uint32_t capacity;  ///< of its tracer's buffer, in records
    std::uint32_t written;   ///< since the tracer was started
    std::uint32_t held;      ///< more than that while old records are left; they outlive it
    std::uint16_t pairs;
  };

  struct Thread {
    std::uint32_t process;
    std::uint32_t id;
    Name name;
    bool predates_start;
    DpaWork totals;
  };

  struct Event {
    std::uint32_t process;
    std::uint32_t place;  ///< in that process's buffer
    std::array<char, 32> bytes;
  };

  // What workloads do.
  void spawn(std::uint32_t process, std::string_view name);
  void spawn_thread(std::uint32_t process, std::uint32_t thread, std::string_view name = {});
  void end_thread(std::uint32_t process, std::uint32_t thread);
  void end_process(std::uint32_t process);
  /// Runs `each.executions` times, each of which takes the rest of `each`.
  void run(Thread& thread, const DpaWork& each);
  void run(std::uint32_t process, std::uint32_t thread, const DpaWork& each);

  // What programs that measure do, for one process or kAll. They return a doca_error_t.
  std::uint32_t start(std::uint32_t process, std::uint32_t type,
                      std::uint32_t event_capacity = 2048);
  std::uint32_t stop(std::uint32_t process, std::uint32_t type);
  std::uint32_t reset(std::uint32_t process, std::uint32_t type);

  /// The driver lets go of the card: its processes end, and its open handles fail for ever.
  void unbind();

  std::span<Thread> threads() { return std::span{threads_}.first(thread_count_); }
  [[nodiscard]] std::span<const Event> events() const {
    return std::span{events_}.first(event_count_);
  }

  std::array<char, 13> address;
  std::uint32_t timer_kilohertz;
  Quirks quirks;
  Faults faults;
  std::array<Process, kMostProcesses> processes;

  // Its own record, which is the truth for tests.
  DpaWork done;
  DpaWork counted;  ///< the part of that which its counters saw
  std::int32_t handles;
  std::uint32_t bindings;
  std::uint64_t process_lists;  ///< calls that read one
  std::uint64_t resets;

 private:
  template <class Action>
  std::uint32_t for_each(std::uint32_t process, Action action);
  bool record(Process& process, const Thread& thread, const DpaWork& each);
  void put_event(Process& process, const Thread& thread, std::uint32_t type);
  void empty_buffer(std::uint32_t process);

  std::uint32_t thread_count_;
  std::uint32_t event_count_;
  std::uint64_t microseconds_;
  std::uint64_t unit_cycles_;
  std::uint32_t unit_instructions_;
  std::array<Thread, kMostThreads> threads_;
  std::array<Event, 262'144> events_;
};

/// A machine's cards. Hold its lock to touch them.
class DpaMachine : public Lockable {
 public:
  /// A new machine with no card, or with a file the one that all who give that file share.
  static Result<std::shared_ptr<DpaMachine>> open(const std::filesystem::path& file = {});

  DpaCard& add_card(std::string_view address, std::uint32_t timer_kilohertz = 1000);
  std::span<DpaCard> cards() { return std::span{cards_}.first(card_count_); }

  std::uint32_t listing_fault;  ///< the error that devinfo_create_list gives

 private:
  std::uint32_t card_count_;
  std::array<DpaCard, 3> cards_;
};

}  // namespace accelstat::simulated
