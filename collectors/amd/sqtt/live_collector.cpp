#include "collectors/amd/sqtt/live_collector.hpp"

#include "collectors/amd/sqtt/decoder.hpp"
#include "collectors/amd/sqtt/estimator.hpp"
#include "collectors/amd/sqtt/library_run.hpp"
#include "collectors/amd/sqtt/report.hpp"
#include "collectors/amd/sqtt/trace_name.hpp"
#include "collectors/probe_counts.hpp"
#include "common/base/back_off.hpp"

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

  bool configure(const OptionValues& values) override {
    setup_.options = values.get<Options>();
    return true;
  }

  Result<void> start(Sink& /*sink*/) override {
    setup_.hub->subscribe(device_, wire::Platform::rocm);
    is_subscribed_ = true;
    return {};
  }

  Result<void> read(Sink& sink) override {
    count(sink, setup_.hub->take(device_));
    setup_.hub->request_trace(
        device_,
        is_trace_due(sink.now()) ? std::min(wire::kLargestTrace, setup_.options.sample_budget) : 0);
    return {};
  }

  Result<void> stop(Sink& sink, Stop /*why*/) override {
    if (!is_subscribed_) return {};
    is_subscribed_ = false;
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
  [[nodiscard]] bool is_trace_due(Time now) const {
    const Options& options = setup_.options;
    if (!options.sample_interval || decoding_ || !back_off_.is_due(now)) return false;
    if (!last_grant_) return true;
    const Duration debt =
        std::chrono::microseconds{last_bytes_ * 60'000'000 / options.sample_budget};
    return now - *last_grant_ >= std::max(*options.sample_interval, debt);
  }

  void count(Sink& sink, const host::ProbeBatch& batch) {
    host::count_kernels(sink, kEngine, batch);
    if (batch.has_grant_ended) {
      last_grant_ = sink.now();
      last_bytes_ = batch.trace ? batch.trace->file.stamp().size : 0;
    }
    if (batch.trace && sink.capture() != nullptr) keep(sink, *batch.trace);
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
        trace.file.stamp().size, [&](std::size_t) { return sink.keep_going(); },
        [&](Bytes piece) {
          sink.capture()->append(name, piece);
          return true;
        });
    if (!read) sink.health().error(read.error());
  }

  void begin_decoding(Sink& sink, const host::ProbeTrace& trace) {
    const std::uint64_t size = trace.file.stamp().size;
    const std::filesystem::path& library = setup_.options.decoder_library;
    if (library.empty()) {
      count_trace(sink, trace.launcher,
                  decode(trace.file, size, [&](std::size_t) { return sink.keep_going(); }));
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
      sink.health().error(trace.error());
      back_off_.note_failure(sink.now(), 1s, kLongestBackOff);
      return;
    }
    back_off_.reset();
    sample_meter(sink).add_for(launcher.who, work_in(*trace));
    report_details(sink, *trace);
    estimator_.add_sample(launcher, *trace, reporter(sink));
  }

  void estimate(Sink& sink, const host::ProbeBatch& batch) {
    const Estimator::Report report = reporter(sink);
    for (const auto& [launcher, launched] : batch.kernels) {
      const bool has_room = estimator_.add_waves(launcher, launched.waves, report);
      sink.health().loss(kNotEstimated, has_room ? 0 : launched.executions);
    }
  }

  static Estimator::Report reporter(Sink& sink) {
    return [&sink](const host::IdentityPtr& who, const Work& work) {
      sink.meter({kEngine, kEstimates}).add_for(who, work);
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
  BackOff back_off_;  ///< after bad traces, which slow their workload to no use
  std::uint64_t traces_kept_ = 0;
};

}  // namespace

Offer live_offer(const DeviceInfo& device, const LiveSetup& setup) {
  return {.device = device,
          .collector = std::string{kName},
          .make = [=] { return std::make_unique<LiveCollector>(device.id, setup); },
          .key = "live",
          .proc = setup.proc,
          .needs_probes = true};
}

}  // namespace accelstat::sqtt
