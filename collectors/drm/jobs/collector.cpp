#include "collectors/drm/jobs/collector.hpp"

#include "collectors/drm/engine_names.hpp"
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

  Result<void> start(Sink& /*sink*/) override {
    return setup_.feed->subscribe(device_).map([this] { is_subscribed_ = true; });
  }

  Result<void> read(Sink& sink) override {
    const auto batch = setup_.feed->take(device_, sink.timeline() != nullptr);
    if (!batch) return Failure{batch.error()};
    count(sink, *batch);
    tell_of_trouble(sink, *batch);
    const std::string driver = setup_.gpu ? setup_.gpu->driver : "";
    if (setup_.feed->hears(driver)) {
      follow(*batch);
    } else {
      setup_.history->set_known_until(std::nullopt);
      sink.health().degraded(
          {Reason::unsupported,
           "tracefs has no usable event for this driver's jobs; they are taken up if they appear"});
    }
    return setup_.gpu ? setup_.gpu->check_present() : Result<void>{};
  }

  Result<void> stop(Sink& sink, Stop /*why*/) override {
    if (is_subscribed_) {
      setup_.feed->take(device_).map([&](const Batch& batch) { count(sink, batch); });
    }
    leave();
    return {};
  }

 private:
  void leave() {
    if (!is_subscribed_) return;
    is_subscribed_ = false;
    setup_.feed->unsubscribe(device_);
    setup_.history->set_known_until(std::nullopt);
  }

  void count(Sink& sink, const Batch& batch) {
    for (const auto& [source, work] : batch.work) {
      engines_.meter(sink, source.engine, source.is_timed).add_for(source.who, work);
      if (source.is_timed) bill_usage(sink, source, work[Quantity::estimated_busy_seconds]);
      if (source.who && source.who->process) {
        setup_.history->note_submission(source.who->process->id, sink.now());
      }
    }
    batch.spans.write_to(sink.timeline());
    sink.health().loss(kLostEvents, batch.lost_events);
    sink.health().loss(kUnfinishedJobs, batch.abandoned_jobs);
    sink.health().loss(kQueueLoss, batch.dropped_reports);
    sink.health().loss("no_device", batch.homeless_jobs);
  }

  /// Only while fdinfo does not time the same jobs.
  void bill_usage(Sink& sink, const Batch::Key& source, std::uint64_t busy_ns) const {
    if (!setup_.gpu && setup_.timed_gpus->has_any()) return;
    const std::string engine = engines_.label_of(source.engine, true);
    const auto usage = sink.usage({engine, Method::estimated, Rank::fallback});
    if (!usage) return;
    usage->add_for(source.who, amount_of(Quantity::usage_seconds, busy_ns));
    if (drm::runs_shaders(engine)) sink.processes().busy().add(source.who, busy_ns);
  }

  static void tell_of_trouble(Sink& sink, const Batch& batch) {
    for (const Error& error : batch.errors) {
      sink.health().count_errors(error.reason, 1);
      sink.health().warn(error.message);
    }
  }

  void follow(const Batch& batch) const {
    drm::JobHistory& history = *setup_.history;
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
          [=] { return std::make_unique<JobCollector>(setup); }, setup.gpu ? setup.gpu->key() : ""};
}

}  // namespace accelstat::jobs
