#include "collectors/ranges/collector.hpp"

#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/ranges/marker_feed.hpp"
#include "collectors/ranges/report.hpp"

namespace accelstat::ranges {
namespace {

using namespace std::chrono_literals;

/// The socket goes on whatever becomes of tracefs, which most machines keep from a plain user.
class RangeCollector final : public Collector {
 public:
  explicit RangeCollector(Setup setup) : setup_(std::move(setup)) {}

  void adapt(const Options& options) { setup_.options = options; }

  Result<void> start(Sink& /*sink*/) override {
    setup_.hub->subscribe(device_, wire::Platform::ranges);
    is_subscribed_ = true;
    next_try_ = {};
    return {};
  }

  Result<void> read(Sink& sink) override {
    count_reports(sink);
    if (markers_) count_markers(sink, !setup_.options.takes_markers);
    if (setup_.options.takes_markers && !markers_ && sink.now() >= next_try_) open_markers(sink);
    return {};
  }

  /// There is no counter to clear, but tracefs is tried again.
  Result<void> restart(Sink& sink) override { return start(sink); }

  Result<void> stop(Sink& sink, Stop /*why*/) override {
    if (!std::exchange(is_subscribed_, false)) return {};
    setup_.hub->withdraw(device_);
    count_reports(sink);
    if (markers_) count_markers(sink, true);
    return {};
  }

 private:
  static void count(Sink& sink, const Sums<host::IdentityPtr>& sums, bool has_threads = true) {
    for (const auto& [key, sum] : sums.by_key) {
      Owner owner = sink.processes().owner(key.thread);
      if (!has_threads) owner.thread.reset();
      report(sink, owner, kChannelNames.at(key.channel), key.tag, sum);
    }
  }

  void count_reports(Sink& sink) {
    const host::ProbeBatch batch = setup_.hub->take(device_);
    count(sink, batch.ranges);
    batch.spans.write_to(sink.timeline());
    for (const auto& [reason, count] : batch.losses) sink.health().loss(reason, count);
    report_losses(sink, {}, 0);
  }

  void count_markers(Sink& sink, bool is_last) {
    const auto batch = markers_->take(is_last);
    if (is_last || !batch) markers_.reset();
    if (!batch) {
      sink.health().error(batch.error());
      return;
    }
    count(sink, batch->sums);
    count(sink, batch->async_sums, false);
    batch->spans.write_to(sink.timeline());
    report_losses(sink, batch->losses, batch->lost_events);
  }

  void open_markers(Sink& sink) {
    next_try_ = sink.now() + 30s;
    auto opened = MarkerFeed::open(setup_.host, sink.timeline() != nullptr);
    if (opened) {
      markers_ = *std::move(opened);
    } else {
      sink.health().warn(fmt::format(
          "atrace markers are not taken (--no-collector.ranges.atrace stops trying): {}",
          opened.error().message));
    }
  }

  Setup setup_;
  std::string device_{kHostDevice};
  bool is_subscribed_ = false;
  std::unique_ptr<MarkerFeed> markers_;
  Time next_try_;
};

}  // namespace

Offer make_offer(const Setup& setup) {
  return {{std::string{kHostDevice}},
          std::string{kName},
          [=] { return std::make_unique<RangeCollector>(setup); },
          [=](Collector& running) {
            dynamic_cast<RangeCollector&>(running).adapt(setup.options);
            return true;
          },
          Stage::measure,
          setup.host.proc};
}

}  // namespace accelstat::ranges
