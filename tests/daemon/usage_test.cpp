// usage_seconds, as its source changes.

#include "daemon/devices/device.hpp"
#include "tests/support/property.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/scripted.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

/// A GPU that is always busy, and two collectors that behave as fdinfo and jobs do: after a failure
/// the first reports all that it missed, and each reports up to the moment at which it is stopped.
struct TwoSources : SteppedSupervisor {
  struct Timer {
    Timer(TwoSources& gpu, const UsageSpec& spec) {
      script.start = [this, &gpu] {
        since = since.value_or(gpu.time);
        return Result<void>{};
      };
      script.read = [this, spec](Sink& sink) -> Result<void> {
        last_sink = &sink;
        if (fails) return fail(Reason::failed, "not now");
        report(sink, spec);
        return {};
      };
      script.stop = [this, spec](Stop why) {
        if (why == Stop::failure) return Result<void>{};
        if (since && !fails) report(*last_sink, spec);
        since.reset();
        return Result<void>{};
      };
    }

    void report(Sink& sink, const UsageSpec& spec) {
      const Duration busy = sink.now() - std::exchange(since, sink.now()).value();
      if (const auto meter = sink.usage(spec))
        meter->add({Task{1}}, amount_of(Quantity::usage_seconds, busy.count()));
    }

    Script script;
    Sink* last_sink = nullptr;
    std::optional<Time> since;
    bool fails = false;
  };

  TwoSources() { assign(); }

  /// A device polls at once after each assignment.
  void assign() {
    device.assign(assignment);
    device.poll();
  }

  void toggle(const std::string& collector) {
    time += 500ms;
    if (assignment.suspensions.erase(collector) == 0)
      assignment.suspensions[collector] = State::stopped;
    assign();
  }

  void run(int seconds) {
    for (; seconds > 0; --seconds) {
      time += 1s;
      device.poll();
    }
  }

  double used() { return Scrape{device.snapshot()}.sum("accelstat_device_usage_seconds_total"); }
  [[nodiscard]] double truth() const { return seconds_of(time - began); }

  std::string method() {
    const auto found = Scrape{device.snapshot()}.select("accelstat_measurement_info");
    return found.size() == 1 ? found.begin()->first.at("method") : "not one";
  }

  Time began = time;
  Timer exact{*this, {"render", Method::exact, Rank::preferred}};
  Timer estimate{*this, {"render", Method::estimated, Rank::fallback}};
  Assignment assignment{
      {exact.script.offer("gpu", "fdinfo"), estimate.script.offer("gpu", "jobs")}, 1s, {1000}};
  Device device{{"gpu"}, *this};
};

}  // namespace

TEST_CASE_METHOD(TwoSources, "usage: the estimate stands in while the exact source cannot count") {
  run(5);
  CHECK(used() == 5);
  CHECK(method() == "exact");
  const bool is_failure = GENERATE(false, true);
  for (const char* expected : {"estimated", "exact"}) {
    if (is_failure) {
      exact.fails = !exact.fails;
    } else {
      toggle("fdinfo");
    }
    run(40);
    CHECK(used() == truth());
    CHECK(method() == expected);
  }
}

TEST_CASE("usage: whatever stops or fails it never falls and never doubles") {
  check_property([] {
    TwoSources gpu;
    double last = 0;
    for (const int act :
         *rc::gen::container<std::vector<int>>(20, rc::gen::resize(100, rc::gen::inRange(0, 5)))) {
      if (act == 0) gpu.toggle("fdinfo");
      if (act == 1) gpu.toggle("jobs");
      if (act == 2) gpu.exact.fails = !gpu.exact.fails;
      if (act > 2) gpu.run(1);
      const double before = std::exchange(last, gpu.used());
      RC_ASSERT(last >= before);
      RC_ASSERT(last <= gpu.truth());
    }
  });
}

}  // namespace accelstat::test
