#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "collectors/collector.hpp"
#include "daemon/devices/snapshot.hpp"
#include "daemon/ledger/ledger.hpp"

namespace accelstat {

/// The Sink of one collector: work goes to the device's ledger, and the rest to its status.
class Recorder final : public Sink {
 public:
  struct Hooks {
    std::function<void(const Error&)> on_error;
    std::function<bool()> heartbeat;
    std::function<void(const Owner&, timeline::Span)> on_span{};
    std::function<void(const std::string&)> on_warning{};
    std::function<void(std::uint64_t)> on_dropped_spans{};
    std::function<void(const std::string& file, Bytes)> on_input{};
  };
  /// Adds to the hooks of each collector of a device.
  using Tap = std::function<void(const DeviceInfo&, Hooks&)>;

  Recorder(std::string collector, Ledger& ledger, Hooks hooks);

  Meter meter(std::string_view engine, std::span<const Measure> measures) override;
  void add(Meter meter, const Owner& owner, const Work& work) override;
  void end(const Owner& owner) override;
  void add_ranges(const Owner& owner, const Ranges& ranges) override;
  [[nodiscard]] bool wants_spans() const override { return hooks_.on_span != nullptr; }
  void span(const Owner& owner, timeline::Span span) override;
  void drop_spans(std::uint64_t count) override;
  [[nodiscard]] bool wants_input() const override { return hooks_.on_input != nullptr; }
  void keep_input(const std::string& file, Bytes bytes) override;
  void count(const Detail& detail, std::string_view label, std::uint64_t amount) override;
  void observe(const Histogram& histogram, std::uint64_t nanoseconds) override;
  void set(const Gauge& gauge, std::vector<Reading> readings) override;
  void timer_frequency(double hertz) override;
  void loss(std::string_view reason, std::uint64_t count) override;
  void error(const Error& error) override;
  void count_errors(Reason reason, std::uint64_t count) override;
  void warn(const std::string& text) override;
  void degraded(const Error& error) override { degradation_ = error; }
  bool heartbeat() override;

  /// For when the collector is gone, and so cannot tell when its owners end.
  void end_all();

  /// What degraded() was last told, once.
  std::optional<Error> take_degradation() { return std::exchange(degradation_, std::nullopt); }

  CollectorStatus& status() { return status_; }
  [[nodiscard]] const CollectorStatus& status() const { return status_; }

 private:
  Ledger& ledger_;
  Hooks hooks_;
  CollectorStatus status_;
  std::set<Meter> meters_;
  std::set<std::string> warnings_;
  std::optional<Error> degradation_;
};

}  // namespace accelstat
