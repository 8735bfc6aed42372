#include "collectors/drm/npu.hpp"

#include "collectors/host/sysfs/files.hpp"
#include "collectors/model/losses.hpp"
#include "common/base/clock.hpp"

namespace accelstat::npu {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kEngine = "npu";
constexpr std::array kMeasures{Measure{Quantity::busy_seconds, Method::exact}};
/// A read takes the lock that submissions take, so the driver's authors advise one a second. This
/// is a little less, so that polls which are a second apart all read.
constexpr Duration kBetweenReads = 900ms;

class NpuCollector final : public Collector {
 public:
  explicit NpuCollector(host::Gpu npu) : npu_(std::move(npu)) {}

  Result<void> read(Sink& sink) override {
    if (last_ && sink.now() < last_->time + kBetweenReads) return {};
    return count(sink);
  }

  Result<void> stop(Sink& sink, Stop why) override {
    if (why == Stop::failure || !last_) return {};
    std::ignore = count(sink);
    last_.reset();
    return {};
  }

 private:
  struct Total {
    std::uint64_t microseconds;
    Time time;
  };

  [[nodiscard]] Result<Total> read_total(Time now) const {
    const auto total = sysfs::number(npu_.folder / "npu_busy_time_us");
    if (!total && total.error().reason == Reason::absent) {
      return fail(Reason::unsupported, "the driver has no npu_busy_time_us; Linux 6.12 has it");
    }
    return total.map([&](std::uint64_t microseconds) { return Total{microseconds, now}; });
  }

  Result<void> count(Sink& sink) {
    return npu_.check_present()
        .and_then([&] { return read_total(sink.now()); })
        .map([&](Total total) {
          const Total before = last_.value_or(total);
          last_ = total;
          const std::uint64_t busy = growth(before.microseconds, total.microseconds);
          const bool is_possible =
              static_cast<double>(busy) / 1e6 <= seconds_of(total.time - before.time + 1s);
          sink.health().loss(kImplausibleLoss, is_possible ? 0 : 1);
          sink.record(kCapacity, {kEngine}, 1);
          const Meter meter = sink.meter({kEngine, kMeasures});
          const auto usage = sink.usage({kEngine, Method::exact, Rank::fallback});
          if (!is_possible || busy == 0) return;
          meter.add({}, amount_of(Quantity::busy_seconds, busy * 1000));
          if (usage) usage->add({}, amount_of(Quantity::usage_seconds, busy * 1000));
        });
  }

  host::Gpu npu_;
  std::optional<Total> last_;
};

}  // namespace

Offer make_offer(const host::Gpu& npu) {
  return {.device = npu.info(),
          .collector = std::string{kName},
          .make = [=] { return std::make_unique<NpuCollector>(npu); },
          .key = npu.key(),
          .is_polled = true};
}

}  // namespace accelstat::npu
