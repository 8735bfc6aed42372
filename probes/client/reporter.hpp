#pragma once

#include <atomic>
#include <cstdint>

#include "probes/client/backlog.hpp"
#include "probes/client/link.hpp"
#include "probes/client/names.hpp"

/// The libraries that run inside workloads. The GPU probes use no C++ runtime, so nothing of theirs
/// allocates with `new`, throws, or has a constructor or destructor to run: every object begins as
/// zeros.
namespace accelstat::probes {

/// What a probe does beside counting. The reporter makes one call at a time.
struct Hooks {
  /// Before each report. It may add to the backlog.
  void (*collect)(bool is_last);
  /// After each, and when the daemon has spoken.
  void (*follow)(bool is_wanted);
  /// Fills in all but the header and the number, or returns false to be asked again.
  bool (*describe)(std::uint32_t gpu, wire::Gpu& description);
  /// The clock of the kernels' times, in nanoseconds; 0 if it cannot be read.
  std::uint64_t (*read_clock)();
  /// Optional.
  void (*take_grant)(const wire::TraceGrant& grant);
};

/// A thread that sends the backlog to the daemon, and reconnects.
class Reporter {
 public:
  static constexpr int kRoundMilliseconds = 100;

  /// After so long with no daemon, the vendor's records of kernels are no longer worth their cost.
  static constexpr std::uint64_t kLongestAloneMilliseconds = 60'000;

  /// Comes before the other calls. It reads the environment, so the program's thread must call it.
  void find_daemon();
  /// Whether to add to `names`. That is settled at the start, when ROCm tells them.
  [[nodiscard]] bool keeps_names() const { return keeps_names_; }
  [[nodiscard]] bool daemon_takes_traces() const { return link_.daemon_takes_traces(); }

  /// Only one may ever start in a library.
  void start(wire::Platform platform, const Hooks& hooks);
  /// A forked child reports nothing until it calls this. Elsewhere it does nothing.
  void resume_in_child();
  /// Sends what is left, from the calling thread, and ends the reporting.
  void finish();

  [[nodiscard]] bool is_in_forked_child() const { return is_in_forked_child_; }
  void set_trouble(wire::Fault fault, std::uint32_t detail = 0);

  // For hooks.
  /// Ends a grant, if it succeeds.
  bool send_trace(const wire::Trace& trace, int memory);
  void end_grant(std::uint32_t gpu);

  Backlog backlog;
  Names names;

 private:
  void start_thread();
  static void* run(void* self);
  static void leave_to_parent();
  bool enter();

  void round(bool is_last);
  bool is_refused();
  void reconnect();
  void listen();
  void report();
  bool introduce(std::uint32_t gpu);
  void report_kernels();
  bool send_names(std::span<const Backlog::Entry> entries);
  void add_name(std::uint64_t kernel);
  void report_drops();
  void report_dispatches();
  void add_dispatches();
  void forget_backlog();

  wire::Platform platform_;
  Hooks hooks_;
  bool keeps_names_;
  std::atomic<pid_t> pid_;
  std::atomic<bool> is_in_forked_child_;
  std::atomic<bool> is_busy_;
  std::atomic<bool> has_finished_;
  std::atomic<std::uint64_t> trouble_;  ///< the fault, and above it the detail

  // Only for whoever has set is_busy_.
  Link link_;
  std::uint32_t connection_;  ///< its number
  bool is_unwanted_;
  std::uint64_t trouble_sent_;
  std::uint64_t introduced_;    ///< a bit for each GPU
  std::uint64_t grants_ended_;  ///< the same; the daemon has yet to be told

  std::uint64_t last_seen_daemon_;
  std::array<Backlog::Entry, Backlog::kMostInShard> entries_;
};

}  // namespace accelstat::probes
