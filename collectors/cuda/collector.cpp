#include "collectors/cuda/collector.hpp"

#include "collectors/cuda/busy_time.hpp"
#include "collectors/cuda/nvml.hpp"
#include "collectors/feeds/proc/processes.hpp"
#include "collectors/feeds/socket/probe_counts.hpp"

namespace accelstat::cuda {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kEngine = "cuda";
constexpr std::array kUseMeasures{Measure{Quantity::estimated_busy_seconds, Method::estimated}};
/// Long enough for the driver to suspend an idle GPU.
constexpr Duration kRestToSuspend = 30s;

std::uint64_t date_in_microseconds() {
  const auto date = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(std::chrono::floor<std::chrono::microseconds>(date).count());
}

/// The probes' counts go on whatever becomes of NVML, so its failures only hinder this collector.
class CudaCollector final : public Collector {
 public:
  explicit CudaCollector(Setup setup)
      : setup_(std::move(setup)),
        owners_(setup_.host),
        processes_(setup_.host.procfs),
        // Newer drivers give pids as the caller sees them, and older ones the host's.
        has_our_pids_(feeds::shows_our_pids(setup_.host.procfs)) {}

  Result<void> start() override {
    setup_.hub->subscribe(setup_.gpu.id, wire::Platform::cuda);
    is_subscribed_ = true;
    retry_at_ = rests_until_ = {};
    back_off_ = {};
    return {};
  }

  Result<void> read(Sink& sink) override {
    const Time now = Clock::now();
    owners_.end_those_gone(sink, now);
    processes_.forget_idle(now);
    feeds::count_kernels(sink, owners_, kEngine, setup_.hub->take(setup_.gpu.id));
    if (now >= retry_at_ && now >= rests_until_ && !setup_.gpu.is_suspended()) {
      outcome_ = estimate(sink);
      back_off_ = outcome_ ? Duration{} : std::clamp<Duration>(back_off_ * 2, 250ms, 30s);
      retry_at_ = now + back_off_;
      if (!outcome_) nvml_.reset();
    } else if (nvml_) {
      // The next sample says nothing of the time that the GPU slept.
      nvml_->busy_time = {date_in_microseconds(), now};
    }
    if (!outcome_) sink.hindered(outcome_.error());
    return {};
  }

  /// There is no counter to clear.
  Result<void> restart(Sink& /*sink*/) override {
    nvml_.reset();
    return start();
  }

  Result<void> stop(Sink& sink, Stop /*why*/) override {
    if (!std::exchange(is_subscribed_, false)) return {};
    setup_.hub->withdraw(setup_.gpu.id);
    feeds::count_kernels(sink, owners_, kEngine, setup_.hub->take(setup_.gpu.id));
    nvml_.reset();
    return {};
  }

 private:
  struct Nvml {
    std::unique_ptr<nvml::Session> session;
    nvml::Device device;
    BusyTime busy_time;
  };

  Result<void> open_nvml() {
    auto session = nvml::Session::open();
    if (!session) return Failure{session.error()};
    return (*session)->find(setup_.gpu.id).map([&](nvml::Device device) {
      nvml_ = {*std::move(session), device, BusyTime{date_in_microseconds(), Clock::now()}};
    });
  }

  Result<void> estimate(Sink& sink) {
    if (!nvml_) {
      if (auto opened = open_nvml(); !opened) return opened;
    }
    const auto samples = nvml_->session->samples(nvml_->device, nvml_->busy_time.since());
    if (!samples) return Failure{samples.error()};
    const Time now = Clock::now();
    const auto shares = nvml_->busy_time.take(*samples, date_in_microseconds(), now);
    sink.loss(kImplausibleLoss, shares.implausible);
    const Meter meter = sink.meter(kEngine, kUseMeasures);
    for (const auto& [pid, nanoseconds] : shares.nanoseconds) {
      Work work;
      work[Quantity::estimated_busy_seconds] = nanoseconds;
      owners_.add(sink, meter, has_our_pids_ ? processes_.find(pid, now) : nullptr, work);
    }
    if (!samples->empty()) last_work_ = now;
    offer_rest(now);
    return {};
  }

  /// Asking keeps a GPU awake. One that did not use its last rest gets the next much later.
  void offer_rest(Time now) {
    if (now - last_work_ < 10s || !setup_.gpu.may_suspend()) return;
    const std::string slept = setup_.gpu.time_suspended();
    if (std::exchange(time_suspended_, slept) == slept && now - rests_until_ < 10min) return;
    rests_until_ = now + kRestToSuspend;
  }

  Setup setup_;
  feeds::Owners owners_;
  feeds::Processes processes_;
  bool has_our_pids_;
  bool is_subscribed_ = false;

  std::optional<Nvml> nvml_;
  Result<void> outcome_;
  Duration back_off_{};
  Time retry_at_;

  Time last_work_ = Clock::now();
  Time rests_until_;
  std::string time_suspended_;
};

}  // namespace

Offer make_offer(const Setup& setup) {
  return {setup.gpu.info(), std::string{kName},
          [=] { return std::make_unique<CudaCollector>(setup); }, [](Collector&) { return true; }};
}

}  // namespace accelstat::cuda
