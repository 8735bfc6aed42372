#pragma once

#include "probes/client/link.hpp"
#include "probes/ranges/outbox.hpp"

namespace accelstat::ranges {

/// The socket back end. Totals wait while the daemon is slow; records do not.
class DaemonLink {
 public:
  /// Reads the environment.
  DaemonLink();

  /// Connects if need be. For the start, and after a time with no report.
  void catch_up();
  /// Waits for a slow daemon until probes::milliseconds_now() is `deadline`.
  void report(const Harvest& harvest, std::uint64_t deadline);
  /// After a report that may be the last: tells a daemon that has refused us what that has cost.
  void report_drops(std::uint64_t deadline);
  [[nodiscard]] bool wants_records() const { return is_connected_ && has_timeline_; }

  void leave_to_parent() { link_.leave_to_parent(); }

 private:
  void drop_sums(wire::Drop reason);
  void drop_unsent();
  void send_all(const std::vector<Record>& records, std::uint64_t deadline);
  /// Returns false if there is no room by the deadline.
  template <class Head>
  bool send(Head head, std::string_view text, std::uint64_t deadline);
  bool send_sums(std::uint64_t deadline);
  bool send_drops(std::uint64_t deadline);
  /// Returns how many went.
  std::size_t send_records(const std::vector<Record>& records, std::uint64_t deadline);

  probes::Link link_{};
  bool is_connected_ = false;
  bool has_timeline_ = true;

  Sums<std::uint64_t> sums_;
  Drops drops_;
};

}  // namespace accelstat::ranges
