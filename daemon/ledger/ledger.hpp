#pragma once

#include <list>
#include <string>
#include <string_view>
#include <vector>
#include "common/base/result.hpp"
#include "daemon/ledger/meter_series.hpp"

namespace accelstat {

/// Stands for the collector of a meter that several report to.
inline constexpr std::string_view kSharedMeter = "the device";

/// One device's series at four levels. Each report of work goes to the device, to exactly one
/// workload series and one process series, and to a thread where one is known and has room.
class Ledger {
 public:
  Ledger(std::string device, IdSpace id_space, const SeriesSettings& settings);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  void configure(const SeriesSettings& settings);
  /// Sets the time of the calls that follow, and ends and reveals what is due by then.
  void advance(Time now);

  /// A quantity has one series in a scope, however many meters of its collector name it. Fails if
  /// another collector reports one of these quantities there.
  Result<MeterId> open(std::string_view collector, const MeterSpec& spec);
  /// See Meter.
  void add(MeterId meter, const Owner& owner, const Work& work, LabelValues breakdown = {});
  /// See Sink::end().
  void end(const Owner& owner);
  /// The collector's gauges go, but for those that it sets again before the next snapshot.
  void unset_gauges(std::string_view collector);
  /// Ends every owner of a collector that has gone. Another may take over its quantities.
  void release(std::string_view collector);
  /// Shows every total now, for a snapshot that is to be the last.
  void end_warmup();

  Totals snapshot();

 private:
  /// The series that a meter's work goes to: as a rule, one.
  using Parts = std::vector<MeterSeries*>;

  Result<Parts> find_parts(std::string_view collector, const LabelSet& scope,
                           const MeterSpec& spec);
  void end_idle_workloads();
  void update_process_info();

  LedgerState state_;
  std::list<MeterSeries> series_;
  std::vector<Parts> meters_;  ///< by MeterId
  RowList process_info_;
  /// What that was made from.
  std::pair<std::uint64_t, std::vector<RowList>> process_info_basis_;
};

}  // namespace accelstat
