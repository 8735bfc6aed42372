#include "collectors/drm/jobs/collector.hpp"

#include "collectors/drm/jobs/engines.hpp"

namespace accelstat::jobs {
namespace {

class JobCollector final : public Collector {
 public:
  explicit JobCollector(Setup setup)
      : setup_(std::move(setup)),
        device_(setup_.gpu ? setup_.gpu->id : std::string{kUnknownDevice}) {}
  JobCollector(const JobCollector&) = delete;
  JobCollector& operator=(const JobCollector&) = delete;
  ~JobCollector() override { leave(); }

  /// The feed follows a GPU to its new card number by itself.
  bool adapt(const Setup& setup) {
    setup_.gpu = setup.gpu;
    return true;
  }

  Result<void> start() override {
    return setup_.feed->subscribe(device_).map([this] { is_subscribed_ = true; });
  }

  Result<void> read(Sink& sink) override {
    setup_.shared->owners.end_those_gone(sink, Clock::now());
    const auto batch = setup_.feed->take(device_, sink.wants_spans());
    if (!batch) return Failure{batch.error()};
    count(sink, *batch);
    tell_of_trouble(sink, *batch);
    const std::string driver = setup_.gpu ? setup_.gpu->driver : "";
    if (setup_.feed->hears(driver)) {
      follow(*batch);
    } else {
      setup_.shared->history.set_known_until(std::nullopt);
      sink.degraded(
          {Reason::unsupported,
           "tracefs has no usable event for this driver's jobs; they are taken up if they appear"});
    }
    return setup_.gpu ? setup_.gpu->check_present() : Result<void>{};
  }

  /// There is no counter to clear.
  Result<void> restart(Sink& /*sink*/) override { return {}; }

  Result<void> stop(Sink& sink, Stop /*why*/) override {
    if (is_subscribed_) {
      setup_.feed->take(device_).map([&](const Batch& batch) { count(sink, batch); });
    }
    leave();
    return {};
  }

 private:
  void leave() {
    if (!std::exchange(is_subscribed_, false)) return;
    setup_.feed->unsubscribe(device_);
    setup_.shared->history.set_known_until(std::nullopt);
  }

  void count(Sink& sink, const Batch& batch) {
    for (const auto& [source, work] : batch.work) {
      setup_.shared->owners.add(sink, engines_.meter(sink, source.engine, source.is_timed),
                                source.who, work);
      if (source.who && source.who->process) {
        setup_.shared->history.note_submission(source.who->process->id, Clock::now());
      }
    }
    host::report_spans(sink, batch.spans);
    sink.loss(kLostEvents, batch.lost_events);
    sink.loss(kUnfinishedJobs, batch.abandoned_jobs);
    sink.loss(kQueueLoss, batch.dropped_reports);
    sink.loss("no_device", batch.homeless_jobs);
  }

  static void tell_of_trouble(Sink& sink, const Batch& batch) {
    for (const Error& error : batch.errors) {
      sink.count_errors(error.reason, 1);
      sink.warn(error.message);
    }
  }

  void follow(const Batch& batch) const {
    drm::JobHistory& history = setup_.shared->history;
    if (batch.gap) history.lose_track(*batch.gap);
    for (const Batch::Change& change : batch.changes) {
      if (change.opens) {
        history.open(change.job, change.who, change.time);
      } else {
        history.close(change.job, change.time);
      }
    }
    history.set_known_until(batch.known_until);
  }

  Setup setup_;
  std::string device_;
  bool is_subscribed_ = false;
  Engines engines_;
};

}  // namespace

Offer make_offer(DeviceInfo device, const Setup& setup) {
  return {std::move(device), std::string{kName},
          [=] { return std::make_unique<JobCollector>(setup); },
          [=](Collector& running) { return dynamic_cast<JobCollector&>(running).adapt(setup); }};
}

}  // namespace accelstat::jobs
