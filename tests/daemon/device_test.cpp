#include "daemon/devices/device.hpp"

#include <stdexcept>

#include "collectors/simulated/amd_gpu.hpp"
#include "collectors/simulated/gpu_node.hpp"
#include "tests/support/files.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/scrape.hpp"
#include "tests/support/scripted.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

struct Driven : SteppedSupervisor {
  void assign(const std::vector<Offer>& offers) {
    device.assign({offers, 1s, {1000, Level::thread, 5min, 0s}});
  }

  void poll(int times = 1) {
    for (; times > 0; --times) {
      time += 1s;
      device.poll();
    }
  }

  Scrape scrape() { return Scrape{device.snapshot()}; }
  bool is(const std::string& state, const std::string& collector = "scripted") {
    return scrape().sum("accelstat_collector_state",
                        {{"collector", collector}, {"state", state}}) == 1;
  }

  Script script;
  Script second;
  Device device{{"gpu"}, *this};
};

}  // namespace

TEST_CASE_METHOD(Driven,
                 "device: a failing collector is retried less and less often and recovers") {
  script.start = [] { return fail(Reason::failed, "broken"); };
  assign({script.offer("gpu")});
  poll(1 + 1 + 2 + 4 + 8 + 16);
  CHECK(script.starts == 6);
  poll(300);
  CHECK(script.starts == 16);  // every 30 s
  CHECK(script.stops == 16);
  CHECK(is("failed"));
  CHECK(scrape().sum("accelstat_collector_up") == 0);
  CHECK(scrape().sum("accelstat_collector_errors_total", {{"reason", "failed"}}) == 16);
  CHECK(scrape().count("accelstat_device_cycles_total") == 0);  // no zero is invented
  CHECK(scrape().count("accelstat_collector_last_success_timestamp_seconds") == 0);

  script.start = Script{}.start;
  poll(30);
  CHECK(is("running"));
  CHECK(scrape().sum("accelstat_collector_up") == 1);
  CHECK(script.made == 1);
}

TEST_CASE_METHOD(Driven, "device: the state tells why a collector is down") {
  const Reason reason = GENERATE(Reason::busy, Reason::denied, Reason::unsupported);
  script.start = [&] { return fail(reason, "no"); };
  assign({script.offer("gpu")});
  poll();
  CHECK(is(std::string{name_of(reason)}));
  CHECK(scrape().sum("accelstat_collector_state") == 1);
}

TEST_CASE_METHOD(Driven,
                 "device: a read that fails or throws keeps the totals and harms no other") {
  second.read = [](Sink& sink) {
    sink.meter({"other", kCycles}).add({}, cycles(1));
    return Result<void>{};
  };
  assign({script.offer("gpu"), second.offer("gpu", "second")});
  poll();
  script.read = [](Sink&) -> Result<void> { throw std::runtime_error{"surprise"}; };
  poll();
  CHECK(is("failed"));
  CHECK(is("running", "second"));
  CHECK(script.stops == 1);
  CHECK(scrape().sum("accelstat_device_cycles_total") == 3);
}

TEST_CASE_METHOD(Driven, "device: only new options replace a collector and the totals count on") {
  assign({script.offer("gpu")});
  poll();
  assign({script.offer("gpu")});
  CHECK(script.stops == 0);
  assign({script.offer("gpu", "scripted", "faster")});
  poll();
  CHECK(script.made == 2);
  CHECK(script.stops == 1);
  CHECK(scrape().sum("accelstat_process_cycles_total") == 2);
}

TEST_CASE_METHOD(Driven,
                 "device: collectors are polled by stage and then as offered and not by name") {
  std::string order;
  Script third;
  for (const auto& [each, name] : {std::pair{&script, 'a'}, {&second, 'z'}, {&third, 'm'}}) {
    each->read = [&order, name = name](Sink&) {
      order += name;
      return Result<void>{};
    };
  }
  Offer deriving = script.offer("gpu", "a");
  deriving.stage = Stage::derive;
  assign({deriving, second.offer("gpu", "z"), third.offer("gpu", "m")});
  poll();
  CHECK(order == "zma");
  assign({});
}

TEST_CASE_METHOD(Recording, "device: the sum of a histogram does not drift") {
  static constexpr Metric kTimes{"accelstat_times_seconds", Metric::Type::histogram, "device",
                                 "Times."};
  for (int count = 0; count < 1000; ++count) sink.record(kTimes, {}, 0.0044173);
  CHECK(scrape().sum("accelstat_times_seconds_sum") == 4.4173);
}

TEST_CASE_METHOD(Driven, "device: the owners of a withdrawn collector end") {
  assign({script.offer("gpu")});
  poll();
  assign({});
  CHECK(scrape().count("accelstat_collector_up") == 0);
  CHECK(scrape().count("accelstat_process_cycles_total") == 1);
  poll(300);
  CHECK(scrape().count("accelstat_process_cycles_total") == 0);
}

namespace {

struct AmdDemo : Driven {
  AmdDemo() {
    assign({{.device = {"gpu"},
             .collector = "sqtt",
             .make = simulated::make_amd_tracer,
             .proc = node.host().proc}});
  }

  TempDir folder;
  simulated::GpuNode node{folder / "node"};
};

}  // namespace

TEST_CASE_METHOD(AmdDemo, "device: the simulated AMD GPU has traces of a job's two processes") {
  poll(21);
  const Scrape page = scrape();
  CHECK(page.sum("accelstat_device_executions_total") == 2 * 81);
  CHECK(page.count("accelstat_workload_instructions_total", {{"slurm_job_id", "4711"}}) == 1);
  CHECK(page.count("accelstat_process_instructions_total", {{"process_name", "gmx"}}) == 2);
  CHECK(page.sum("accelstat_thread_instructions_total") ==
        page.sum("accelstat_sqtt_instructions_total"));
  CHECK(page.sum("accelstat_collector_errors_total") +
            page.sum("accelstat_collector_losses_total") ==
        0);
}

TEST_CASE_METHOD(AmdDemo, "device: a poll of the simulated AMD GPU ends on a slow machine") {
  poll();
  const double before = scrape().sum("accelstat_device_executions_total");
  // A round is due every 250 ms, and takes a second here. The first second passes before the read.
  meanwhile = [this, limit = time + 20s] { time = std::min(time + 1s, limit); };
  poll();
  CHECK(scrape().sum("accelstat_device_executions_total") - before == 2 * 8);
}

}  // namespace accelstat::test
