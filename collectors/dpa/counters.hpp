#pragma once

#include <optional>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/dpa/reader.hpp"
#include "collectors/dpa/roster.hpp"
#include "collectors/dpa/session.hpp"

namespace accelstat::dpa {

/// Starts and stops a card's counters. They have no owner and no lock, and outlive the program that
/// armed them; so each state is asked of the card, and only the roster knows which are ours.
///
/// Whether a stop and a start keep what was counted is unknown. So the counters are collected
/// before each, and again just after.
class Counters {
 public:
  /// What one poll works with.
  struct Card {
    Sink& sink;
    Session& session;
    Roster& roster;
    Reader& reader;

    [[nodiscard]] Result<void> collect() const { return reader.collect(sink, session, roster); }
  };

  explicit Counters(const Counting& counting) : counting_(counting) {}

  /// Brings each process's Arming up to date.
  void survey(const Card& card) const;

  /// Set while another program's counters keep some work from us.
  [[nodiscard]] std::optional<Error> conflict(Roster& roster) const;

  /// Starts the counters that are not running, and those that need a new start. Returns what kept
  /// any from starting; the others count all the same.
  Result<std::optional<Error>> arm(const Card& card);

  [[nodiscard]] Result<void> disarm(const Card& card, bool adopted_too) const;

  /// Stops every counter, of either type, and sets it to zero.
  [[nodiscard]] Result<void> clear(const Card& card) const;

 private:
  using Processes = std::vector<Process*>;

  /// Whether a call for all processes would touch only those that we may.
  [[nodiscard]] bool may_use_all(Roster& roster, bool adopted_too) const;

  /// Whether counters that we did not start may be stopped for a moment. That harms no reader of
  /// totals, but would empty a tracer's buffer under its owner.
  [[nodiscard]] bool may_rearm_adopted() const {
    return !counting_.is_brief && counting_.type == CounterType::cumulative;
  }
  void claim_abandoned(Roster& roster) const;
  [[nodiscard]] Result<std::optional<Error>> rearm(const Card& card, const Processes& running,
                                                   bool all_at_once) const;

  void ask(const Card& card, Process& process) const;
  [[nodiscard]] Result<void> revive_unconfirmed(const Card& card) const;
  [[nodiscard]] Result<std::optional<Error>> start(const Card& card, const Processes& processes,
                                                   bool all_at_once) const;
  [[nodiscard]] Result<void> stop(const Card& card, const Processes& processes,
                                  bool adopted_too) const;

  Counting counting_;
  /// Calls for one process are documented, but only those for all are known to work on a card.
  bool needs_all_ = false;
};

}  // namespace accelstat::dpa
