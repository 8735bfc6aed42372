#include "collectors/cuda/collector.hpp"

#include "collectors/cuda/busy_time.hpp"
#include "collectors/cuda/gpm_meters.hpp"
#include "collectors/cuda/names.hpp"
#include "collectors/cuda/rest.hpp"
#include "collectors/cuda/sensors.hpp"
#include "collectors/probe_counts.hpp"
#include "collectors/vitals.hpp"
#include "common/base/back_off.hpp"

namespace accelstat::cuda {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kVideoEngine = "video";
/// The sample that holds a process's last work may come after the poll that finds it gone.
constexpr std::uint64_t kLastSampleNs = 200'000'000;
/// A process that has been idle for longer is not billed when it exits.
constexpr Duration kLongestIdle = 2s;

/// The probes' counts go on whatever becomes of NVML, so its failures only degrade this collector.
class CudaCollector final : public Collector {
 public:
  explicit CudaCollector(Setup setup)
      : setup_(std::move(setup)),
        // Newer drivers give pids as the caller sees them, and older ones the host's.
        has_our_pids_(host::shows_our_pids(setup_.host.procfs)),
        holders_(has_our_pids_ && setup_.host.proc->has_host_pids()) {}

  Result<void> start(Sink& sink) override {
    setup_.host.probes->subscribe(setup_.gpu.id, wire::Platform::cuda);
    is_started_ = true;
    if (!rest_) rest_.emplace(setup_.host.procfs, setup_.gpu, sink.now());
    busy_time_ = BusyTime{Moment::at(sink.now())};
    read_at_ = sink.now();
    users_ = {};
    holders_.clear();
    core_seconds_ = {};
    back_off_.reset();
    return {};
  }

  Result<void> read(Sink& sink) override {
    const Moment now = Moment::at(sink.now());
    if (now.time - read_at_ > BusyTime::kDriversMemory + 500ms) {
      sink.health().warn(
          "the driver keeps only 12 s of samples, so the work of this poll is extrapolated; keep "
          "--poll.interval below that");
    }
    read_at_ = now.time;
    const Rest::Verdict verdict = rest_->judge(now.time);
    if (verdict == Rest::Verdict::read && back_off_.is_due(now.time)) {
      poll_nvml(sink);
    } else {
      // The next samples say nothing of the time asleep, or of what the driver has forgotten.
      busy_time_.skip_to(verdict == Rest::Verdict::asleep ? now
                                                          : now.before(BusyTime::kDriversMemory));
      awake_since_ = now.time;
      // A GPU that rests may fall asleep unseen.
      if (verdict != Rest::Verdict::read) sensors_.interrupt(sink);
    }
    holders_.report(sink);
    count_kernels(sink);
    // Some drivers suspend only a GPU that nobody has open.
    if (verdict == Rest::Verdict::rest) setup_.session->release(setup_.gpu.id);
    if (!outcome_) sink.health().degraded(outcome_.error());
    return {};
  }

  /// There is no counter to clear, but NVML is opened anew.
  Result<void> restart(Sink& /*sink*/) override {
    back_off_.reset();
    setup_.session->release(setup_.gpu.id);
    return {};
  }

  Result<void> stop(Sink& sink, Stop why) override {
    if (is_started_) {
      is_started_ = false;
      setup_.host.probes->withdraw(setup_.gpu.id);
      count_kernels(sink);
      if (why == Stop::request && outcome_ && !setup_.gpu.is_suspended()) poll_nvml(sink);
    }
    sensors_.interrupt(sink);
    setup_.session->release(setup_.gpu.id);
    // The driver refuses to reset a GPU that any user of NVML has touched.
    return why == Stop::request ? setup_.session->release_all() : Result<void>{};
  }

 private:
  /// A process that has worked on the GPU lately.
  struct User {
    host::IdentityPtr who;
    Time last_work;
    int polls_since_exit = 0;
  };

  /// A probe names only the GPU, and NVML's lists have each process's instance.
  void count_kernels(Sink& sink) const {
    host::count_kernels(sink, kEngine, setup_.host.probes->take(setup_.gpu.id),
                        [this](const auto& who) { return holders_.partition_of(who); });
  }

  void poll_nvml(Sink& sink) {
    nvml::Request request{busy_time_.since(), sink.now(), awake_since_, sink.memory() != nullptr};
    sensors_.ask(sink, request);
    auto reading = setup_.session->read(setup_.gpu.id, request);
    if (reading) sensors_.take(sink, *reading);
    if (reading && !reading->answer) reading = Failure{Error{reading->answer.error()}};
    outcome_ = reading.and_then([&](const nvml::Reading& each) {
      holders_.update(sink, each);
      return each.is_mig ? count_instances(sink, each) : count(sink, each);
    });
    // An instance can be destroyed between any two calls.
    const bool is_fault =
        !outcome_ && !nvml::is_lasting(outcome_.error()) && !(reading && reading->is_mig);
    if (is_fault) setup_.session->release(setup_.gpu.id);
    if (is_fault || !reading) {
      holders_.clear();
      vitals::clear_gauges(sink);
      back_off_.note_failure(sink.now(), 250ms, 30s);
    } else {
      back_off_.reset();
    }
  }

  Result<void> count_instances(Sink& sink, const nvml::Reading& reading) {
    busy_time_.skip_to(Moment::at(sink.now()));
    if (!reading.instances) return Failure{reading.instances.error()};
    sink.partitions() = aliases_of(setup_.gpu, setup_.minor, *reading.instances);
    sink.record(kCapacity, {kEngine}, 1);
    Result<void> outcome = reading.holders.map([](const auto&) {});
    for (const nvml::Instance& instance : *reading.instances) {
      if (auto billed = bill_instance(sink, instance, holders_); !billed) outcome = billed;
    }
    return outcome;
  }

  /// A driver that never names processes may still give the device's total.
  Result<void> count(Sink& sink, const nvml::Reading& reading) {
    sink.partitions().clear();
    const nvml::Usage& usage = reading.usage;
    const Moment now = Moment::at(sink.now());
    const bool has_total = usage.samples[nvml::kSm] || usage.latest_percent;
    if (!usage.processes && !(has_total && nvml::is_lasting(usage.processes.error()))) {
      rest_->note_poll(false, now.time);
      return Failure{usage.processes.error()};
    }
    const BusyTime::Poll poll = busy_time_.take(usage, now);
    sink.health().loss(kImplausibleLoss, poll.implausible);
    sink.record(kCapacity, {kEngine}, 1);
    std::ignore = meters_of(sink, nvml::kSm);
    if (usage.samples[nvml::kDecoder]) std::ignore = meters_of(sink, nvml::kDecoder);
    core_seconds_.accrue(sink, reading.activity);
    if (!poll.units) sink.defer_usage(false);
    if (poll.units) {
      for (const nvml::Unit unit : nvml::kUnits) bill(sink, unit, poll.units->at(unit), now.time);
      core_seconds_.bill(sink, sink.processes().busy());
      rest_->note_poll(*poll.units != decltype(poll.units)::value_type{}, now.time);
    }
    return usage.processes.map([](const auto&) {});
  }

  /// Of busy time, and of usage.
  static std::pair<Meter, std::optional<Meter>> meters_of(Sink& sink, nvml::Unit unit) {
    const std::string_view engine = unit == nvml::kSm ? kEngine : kVideoEngine;
    return {sink.meter({engine, kUseMeasures}), sink.usage({engine, Method::estimated})};
  }

  void bill(Sink& sink, nvml::Unit unit, const BusyTime::Shares& shares, Time now) {
    follow_users(sink, unit, shares, now);
    if (shares == BusyTime::Shares{}) return;
    const auto meters = meters_of(sink, unit);
    const auto add = [&](const host::IdentityPtr& who, std::uint64_t nanoseconds) {
      Work work;
      work[Quantity::estimated_busy_seconds] = work[Quantity::usage_seconds] = nanoseconds;
      meters.first.add_for(who, work);
      if (meters.second) meters.second->add_for(who, work);
      if (unit == nvml::kSm) sink.processes().busy().add(who, nanoseconds);
    };
    std::uint64_t unexplained = shares.unexplained;
    if (const User* user = just_exited(unit); user != nullptr && unexplained > 0) {
      const std::uint64_t last_work =
          user->polls_since_exit == 1 ? unexplained : std::min(unexplained, kLastSampleNs);
      add(user->who, last_work);
      unexplained -= last_work;
    }
    if (unexplained > 0) add(nullptr, unexplained);
    for (const auto& [pid, nanoseconds] : shares.by_pid) {
      const host::IdentityPtr who = has_our_pids_ ? sink.processes().find(pid) : nullptr;
      add(who, nanoseconds);
      if (who) users_.at(unit)[pid] = {who, now};
    }
  }

  /// A process's last work can fall into two polls after its exit.
  void follow_users(Sink& sink, nvml::Unit unit, const BusyTime::Shares& shares, Time now) {
    for (auto& [pid, user] : users_.at(unit)) {
      if (!shares.by_pid.contains(pid) && !sink.processes().find_live(pid)) {
        ++user.polls_since_exit;
      }
    }
    std::erase_if(users_.at(unit), [&](const auto& entry) {
      const User& user = entry.second;
      return user.polls_since_exit > 2 ||
             (user.polls_since_exit == 0 && now - user.last_work > kLongestIdle);
    });
  }

  /// NVML leaves out a process that has exited, though its last work is in the device's samples.
  /// Null unless one has exited later than all others.
  [[nodiscard]] const User* just_exited(nvml::Unit unit) const {
    const auto& users = users_.at(unit);
    for (const int polls : {1, 2}) {
      const auto exited_then = [&](const auto& entry) {
        return entry.second.polls_since_exit == polls;
      };
      const auto count = std::ranges::count_if(users, exited_then);
      if (count > 1) break;
      if (count == 1) return &std::ranges::find_if(users, exited_then)->second;
    }
    return nullptr;
  }

  Setup setup_;
  bool has_our_pids_;
  bool is_started_ = false;
  std::optional<Rest> rest_;  ///< from the first start on
  Time read_at_;

  BusyTime busy_time_{{}};
  std::array<std::map<std::uint64_t, User>, nvml::kUnits.size()> users_;  ///< by unit and pid
  Holders holders_;
  CoreSeconds core_seconds_;
  Sensors sensors_;
  Time awake_since_;
  Result<void> outcome_;
  BackOff back_off_;
};

}  // namespace

Offer make_offer(const Setup& setup) {
  return {.device = setup.gpu.info(),
          .collector = std::string{kName},
          .make = [=] { return std::make_unique<CudaCollector>(setup); },
          .key = fmt::format("{} {}", setup.gpu.uuid, setup.gpu.index),
          .proc = setup.host.proc,
          .aliases = aliases_of(setup.gpu, setup.minor),
          .is_polled = true};
}

}  // namespace accelstat::cuda
