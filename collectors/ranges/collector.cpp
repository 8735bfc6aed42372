#include "collectors/ranges/collector.hpp"

#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/ranges/marker_feed.hpp"
#include "collectors/ranges/report.hpp"
#include "collectors/source.hpp"

namespace accelstat::ranges {
namespace {

using namespace std::chrono_literals;

/// The socket goes on whatever becomes of tracefs, which most machines keep from a plain user.
class RangeCollector final : public Collector {
 public:
  RangeCollector(Host host, const OptionValues& values) : host_(std::move(host)) {
    configure(values);
  }

  bool configure(const OptionValues& values) override {
    takes_markers_ = values.get<Options>().takes_markers && !values.get<General>().is_demo;
    return true;
  }

  Result<void> start(Sink& /*sink*/) override {
    host_.probes->subscribe(device_, wire::Platform::ranges);
    is_subscribed_ = true;
    next_try_ = {};
    return {};
  }

  Result<void> read(Sink& sink) override {
    count_reports(sink);
    if (markers_) count_markers(sink, !takes_markers_);
    if (takes_markers_ && !markers_ && sink.now() >= next_try_) open_markers(sink);
    return {};
  }

  /// There is no counter to clear, but tracefs is tried again.
  Result<void> restart(Sink& sink) override { return start(sink); }

  Result<void> stop(Sink& sink, Stop /*why*/) override {
    if (!is_subscribed_) return {};
    is_subscribed_ = false;
    host_.probes->withdraw(device_);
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
    const host::ProbeBatch batch = host_.probes->take(device_);
    count(sink, batch.ranges);
    batch.spans.write_to(sink.timeline());
    for (const auto& [reason, count] : batch.losses) sink.health().loss(reason, count);
    sink.health().loss(loss_for(wire::Drop::refused), 0);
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
    auto opened = MarkerFeed::open(host_, sink.timeline() != nullptr);
    if (opened) {
      markers_ = *std::move(opened);
    } else {
      sink.health().warn(fmt::format(
          "atrace markers are not taken (--no-collector.ranges.atrace stops trying): {}",
          opened.error().message));
    }
  }

  Host host_;
  bool takes_markers_ = false;
  std::string device_{kHostDevice};
  bool is_subscribed_ = false;
  std::unique_ptr<MarkerFeed> markers_;
  Time next_try_;
};

}  // namespace

Offer make_offer(const Host& host, const OptionValues& values) {
  return {.device = {std::string{kHostDevice}},
          .collector = std::string{kName},
          .make = [=] { return std::make_unique<RangeCollector>(host, values); },
          .proc = host.proc};
}

}  // namespace accelstat::ranges
