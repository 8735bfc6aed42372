#include "collectors/amd/sqtt/live_collector.hpp"

#include "collectors/amd/sqtt/decoder.hpp"
#include "collectors/amd/sqtt/estimator.hpp"
#include "collectors/amd/sqtt/library_run.hpp"
#include "collectors/amd/sqtt/report.hpp"
#include "collectors/amd/sqtt/trace_name.hpp"
#include "collectors/probe_counts.hpp"

namespace accelstat::sqtt {
namespace {

using namespace std::chrono_literals;

constexpr std::array kEstimates{Measure{Quantity::estimated_cycles, Method::estimated},
                                Measure{Quantity::estimated_instructions, Method::estimated}};
constexpr std::string_view kNotEstimated = "not_estimated";
constexpr Duration kLongestBackOff = 5min;

class LiveCollector final : public Collector {
 public:
  LiveCollector(std::string device, LiveSetup setup)
      : device_(std::move(device)), setup_(std::move(setup)) {}

  void adapt(const LiveSetup& setup) { setup_.options = setup.options; }

  Result<void> start() override {
    setup_.hub->subscribe(device_, wire::Platform::rocm);
    is_subscribed_ = true;
    return {};
  }

  Result<void> read(Sink& sink) override {
    setup_.owners->end_those_gone(sink, Clock::now());
    count(sink, setup_.hub->take(device_));
    setup_.hub->request_trace(
        device_, is_trace_due() ? std::min(wire::kLargestTrace, setup_.options.sample_budget) : 0);
    return {};
  }

  /// There is no counter to clear.
  Result<void> restart(Sink& /*sink*/) override { return {}; }

  Result<void> stop(Sink& sink, Stop /*why*/) override {
    if (!std::exchange(is_subscribed_, false)) return {};
    setup_.hub->withdraw(device_);
    count(sink, setup_.hub->take(device_));
    decoding_.reset();
    // Nothing tells of the connections that close meanwhile.
    estimator_ = {};
    closed_.clear();
    return {};
  }

 private:
  /// A trace that AMD's library is at work on. The polls go on meanwhile.
  struct Decoding {
    host::LaunchKey launcher;
    std::unique_ptr<LibraryRun> run;
  };

  /// After a trace, the next waits until the budget has paid for it.
  [[nodiscard]] bool is_trace_due() const {
    const Options& options = setup_.options;
    if (!options.sample_interval || decoding_) return false;
    if (!last_grant_) return true;
    const Duration debt =
        std::chrono::microseconds{last_bytes_ * 60'000'000 / options.sample_budget};
    return Clock::now() - *last_grant_ >= std::max({*options.sample_interval, debt, back_off_});
  }

  void count(Sink& sink, const host::ProbeBatch& batch) {
    host::count_kernels(sink, *setup_.owners, kEngine, batch);
    if (batch.has_grant_ended) {
      last_grant_ = Clock::now();
      last_bytes_ = batch.trace ? batch.trace->file.stamp().size : 0;
    }
    if (batch.trace && sink.wants_input()) keep(sink, *batch.trace);
    if (batch.trace) begin_decoding(sink, *batch.trace);
    if (decoding_) finish_decoding(sink);
    if (setup_.options.sample_interval) estimate(sink, batch);

    closed_.insert(closed_.end(), batch.closed.begin(), batch.closed.end());
    if (decoding_) return;
    for (const std::uint64_t connection : closed_) estimator_.forget(connection);
    closed_.clear();
  }

  void keep(Sink& sink, const host::ProbeTrace& trace) {
    const host::IdentityPtr& who = trace.launcher.who;
    const std::string name =
        trace_name_of(who ? std::optional{who->process->id} : std::nullopt, 0, ++traces_kept_);
    const auto read = trace.file.read_pieces(
        trace.file.stamp().size, [&](std::size_t) { return sink.heartbeat(); },
        [&](Bytes piece) {
          sink.keep_input(name, piece);
          return true;
        });
    if (!read) sink.error(read.error());
  }

  void begin_decoding(Sink& sink, const host::ProbeTrace& trace) {
    const std::uint64_t size = trace.file.stamp().size;
    const std::filesystem::path& library = setup_.options.decoder_library;
    if (library.empty()) {
      count_trace(sink, trace.launcher,
                  decode(trace.file, size, [&](std::size_t) { return sink.heartbeat(); }));
    } else {
      decoding_ = {trace.launcher, std::make_unique<LibraryRun>(library, trace.file, size)};
    }
  }

  void finish_decoding(Sink& sink) {
    const auto trace = decoding_->run->wait(50ms, sink);
    if (!trace) return;
    count_trace(sink, decoding_->launcher, *trace);
    decoding_.reset();
  }

  void count_trace(Sink& sink, const host::LaunchKey& launcher, const Result<Summary>& trace) {
    if (!trace) {
      sink.error(trace.error());
      back_off_ = std::clamp<Duration>(back_off_ * 2, 1s, kLongestBackOff);
      return;
    }
    back_off_ = {};
    setup_.owners->add(sink, sample_meter(sink), launcher.who, work_in(*trace));
    report_details(sink, *trace);
    estimator_.add_sample(launcher, *trace, reporter(sink));
  }

  void estimate(Sink& sink, const host::ProbeBatch& batch) {
    const Estimator::Report report = reporter(sink);
    for (const auto& [launcher, launched] : batch.kernels) {
      const bool has_room = estimator_.add_waves(launcher, launched.waves, report);
      sink.loss(kNotEstimated, has_room ? 0 : launched.executions);
    }
  }

  Estimator::Report reporter(Sink& sink) const {
    return [this, &sink](const host::IdentityPtr& who, const Work& work) {
      setup_.owners->add(sink, sink.meter(kEngine, kEstimates), who, work);
    };
  }

  std::string device_;
  LiveSetup setup_;
  bool is_subscribed_ = false;
  Estimator estimator_;
  std::optional<Decoding> decoding_;
  std::vector<std::uint64_t> closed_;  ///< connections, whose last trace may be being decoded
  std::optional<Time> last_grant_;
  std::uint64_t last_bytes_ = 0;
  Duration back_off_{};  ///< after bad traces, which slow their workload to no use
  std::uint64_t traces_kept_ = 0;
};

}  // namespace

Offer live_offer(const DeviceInfo& device, const LiveSetup& setup) {
  return {device, std::string{kName},
          [=] { return std::make_unique<LiveCollector>(device.id, setup); },
          [=](Collector& running) {
            auto* live = dynamic_cast<LiveCollector*>(&running);
            if (live != nullptr) live->adapt(setup);
            return live != nullptr;
          }};
}

}  // namespace accelstat::sqtt
