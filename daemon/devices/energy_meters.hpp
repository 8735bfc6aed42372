#pragma once

#include <map>
#include <optional>
#include <string>

#include "collectors/energy.hpp"
#include "collectors/host/proc/processes.hpp"
#include "daemon/ledger/ledger.hpp"

namespace accelstat {

/// Shares a device's energy among those who had usage in the same poll.
class EnergyMeters {
 public:
  EnergyMeters(Ledger& ledger, host::Processes& processes)
      : ledger_(ledger), processes_(processes) {}

  void add(const Energy::Amount& amount);
  /// The meter is one of usage.
  void watch(MeterId meter, std::string_view partition) { partitions_[meter] = partition; }
  /// For all work that goes to the ledger.
  void note(MeterId meter, const Owner& owner, const Work& work) {
    if (work[Quantity::usage_seconds] > 0) note_usage(meter, owner, work[Quantity::usage_seconds]);
  }
  /// See Sink::defer_usage().
  void defer(bool is_at_work) {
    is_deferred_ = true;
    has_worked_ = has_worked_ || is_at_work;
  }
  [[nodiscard]] bool has_worked() const { return has_worked_; }

  /// The poll up to which the energy has been shared.
  [[nodiscard]] Time shared_until() const { return shared_until_; }

  void begin_poll();
  void end_poll(Time now);

 private:
  /// A process, else a workload, else nobody.
  struct User {
    MeterId meter;
    std::optional<std::uint64_t> pid;
    host::IdentityPtr who;
    const Workload* workload;  ///< it is that of `processes_`, and so lasts for the poll

    auto operator<=>(const User&) const = default;
  };

  void note_usage(MeterId meter, const Owner& owner, std::uint64_t nanoseconds);
  void bill(std::string_view partition, const Owner& owner, std::uint64_t microjoules);
  MeterId open(Quantity quantity, std::string_view partition);

  Ledger& ledger_;
  host::Processes& processes_;
  std::map<MeterId, std::string> partitions_;
  std::map<std::string, MeterId, std::less<>> estimates_;  ///< by partition
  std::map<User, std::uint64_t> users_;                    ///< with their usage
  std::uint64_t waiting_ = 0;                              ///< microjoules that are not yet shared
  Time shared_until_;
  bool has_news_ = false;  ///< a reading has come since then
  bool is_deferred_ = false;
  bool has_worked_ = false;
};

}  // namespace accelstat
