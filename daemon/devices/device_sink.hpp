#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include "collectors/sink.hpp"
#include "collectors/source.hpp"
#include "daemon/devices/energy_meters.hpp"
#include "daemon/devices/memory_meters.hpp"
#include "daemon/devices/snapshot.hpp"
#include "daemon/devices/supervisor.hpp"
#include "daemon/devices/usage_choice.hpp"
#include "daemon/ledger/ledger.hpp"

namespace accelstat {

/// What the collectors of one device have in common.
struct DeviceState {
  Supervisor& supervisor;
  Ledger ledger;
  host::Processes processes{[this](const Owner& owner) { ledger.end(owner); }};
  Duration poll_interval{};
  UsageChoice usage{};
  MemoryMeters memory{ledger, processes};
  EnergyMeters energy{ledger, processes};
  Aliases partitions{};
  Duration warmup{};
  General general{};
  bool is_for_command = false;  ///< see Assignment
};

/// The Sink of one collector: work goes to the device's ledger, and the rest to its status.
class DeviceSink final : public Sink, private Health, private Memory, private Energy {
 public:
  DeviceSink(Target target, DeviceState& device)
      : target_(std::move(target)), device_(device), status_{target_.collector} {}

  [[nodiscard]] Time now() const override { return device_.supervisor.now(); }
  [[nodiscard]] Duration poll_interval() const override { return device_.poll_interval; }
  bool keep_going() override { return device_.supervisor.keep_going(); }
  Meter meter(const MeterSpec& spec) override;
  std::optional<Meter> usage(const UsageSpec& spec) override;
  void defer_usage(bool is_at_work) override { device_.energy.defer(is_at_work); }
  [[nodiscard]] bool has_worked() const override { return device_.energy.has_worked(); }
  void end(const Owner& owner) override { device_.ledger.end(owner); }
  void record(const Metric& metric, LabelValues own_labels, double value) override;
  void clear(const Metric& gauge) override { samples_of(gauge).clear(); }
  host::Processes& processes() override { return device_.processes; }
  Health& health() override { return *this; }
  Aliases& partitions() override { return device_.partitions; }
  Memory* memory() override { return is_on(&General::measures_memory) ? this : nullptr; }
  Energy* energy() override { return is_on(&General::measures_energy) ? this : nullptr; }
  [[nodiscard]] bool wants(Extra extra) const override {
    return is_on(extra == Extra::vitals ? &General::measures_vitals : &General::names_kernels);
  }
  Timeline* timeline() override { return device_.supervisor.timeline(); }
  Capture* capture() override { return device_.supervisor.capture(); }

  /// What degraded() was last told, once.
  std::optional<Error> take_degradation() { return std::exchange(degradation_, std::nullopt); }
  [[nodiscard]] const Target& target() const { return target_; }
  CollectorStatus& status() { return status_; }
  /// The status, less a method of usage that another collector's has replaced, and with 0 for what
  /// is warming up.
  [[nodiscard]] CollectorStatus snapshot() const;

 private:
  void add(MeterId meter, const Owner& owner, const Work& work, LabelValues breakdown) override {
    device_.ledger.add(meter, owner, work, breakdown);
    device_.energy.note(meter, owner, work);
  }
  void add(const Amount& amount) override;
  [[nodiscard]] bool is_on(bool General::* setting) const {
    return !device_.is_for_command && device_.general.*setting;
  }

  void loss(std::string_view reason, std::uint64_t count) override {
    status_.losses[std::string{reason}] += count;
  }
  void error(const Error& error) override;
  void count_errors(Reason reason, std::uint64_t count) override {
    status_.errors[reason] += count;
  }
  void warn(const std::string& text) override;
  void degraded(const Error& error) override { degradation_ = error; }
  void missing(std::string_view figures, const Error& error) override;

  void hold(MemoryPool pool, const host::IdentityPtr& who, std::uint64_t bytes, Rank rank) override;
  void set_used(MemoryPool pool, std::uint64_t bytes) override;
  [[nodiscard]] bool has_own_figures() const override { return device_.memory.has_own_figures(); }
  void set_capacity(MemoryPool pool, std::uint64_t bytes) override {
    device_.memory.set_capacity(pool, bytes);
  }

  MeterId open(std::string_view owner, const MeterSpec& spec);
  std::vector<Sample>& samples_of(const Metric& metric);

  Target target_;
  DeviceState& device_;
  CollectorStatus status_;
  std::set<std::string> warnings_;
  std::optional<Error> degradation_;
  Rank usage_rank_ = Rank::only;
};

}  // namespace accelstat
