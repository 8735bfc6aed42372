#include "collectors/amd/sqtt/live_collector.hpp"

#include "tests/support/files.hpp"
#include "tests/support/must.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

/// The test is the probe server, and polls once a second of a clock that it moves.
struct LiveGpu : Recording {
  LiveGpu() {
    sqtt::Options options;
    options.sample_interval = 10s;
    options.sample_budget = 1 << 20;
    collector = sqtt::live_offer({"gpu"}, {hub, nullptr, options}).make();
    must(collector->start(sink));
  }

  /// Polls until a trace is wanted, and grants it.
  Duration time_to_next_grant() {
    const Time begun = time;
    for (must(collector->read(sink)); hub->begin_grant("gpu") == 0 && time - begun < 1h;
         must(collector->read(sink))) {
      time += 1s;
    }
    return time - begun;
  }

  void send_garbage(std::size_t size) const {
    write_file(folder / "trace", std::string(size, '\xFF'));
    hub->end_grant("gpu",
                   host::ProbeTrace{{}, File::open(folder / "trace", Links::follow).value()});
  }

  TempDir folder;
  std::shared_ptr<host::ProbeHub> hub = std::make_shared<host::ProbeHub>();
  std::unique_ptr<Collector> collector;
};

}  // namespace

TEST_CASE_METHOD(LiveGpu, "live sqtt: a trace waits for the interval and for the budget") {
  CHECK(time_to_next_grant() == 0s);
  hub->end_grant("gpu", std::nullopt);
  CHECK(time_to_next_grant() == 10s);
  send_garbage(1 << 19);
  CHECK(time_to_next_grant() == 30s);
}

TEST_CASE_METHOD(LiveGpu, "live sqtt: bad traces are asked for less and less often") {
  REQUIRE(time_to_next_grant() == 0s);
  for (const Duration wait : {10s, 10s, 10s, 10s, 16s, 32s, 64s, 128s, 256s, 300s, 300s}) {
    send_garbage(64);
    CHECK(time_to_next_grant() == wait);
  }
  CHECK(errors.size() == 11);
}

}  // namespace accelstat::test
