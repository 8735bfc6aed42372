#include "daemon/devices/fleet.hpp"

#include <future>

#include "common/base/file.hpp"
#include "daemon/devices/discovery.hpp"
#include "daemon/export/page.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scrape.hpp"
#include "tests/support/scripted.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

struct Machine {
  Machine() {
    settings.poll_interval = 2ms;
    settings.series = {1000, Level::thread, 5min, 1h};
  }

  void offer(const std::vector<Offer>& offers) { fleet.update(offers, settings, Clock::now()); }
  [[nodiscard]] Scrape scrape() const {
    return Scrape{metrics::daemon_page(fleet.views(Clock::now()), true)};
  }
  [[nodiscard]] double cycles_of(const std::string& device) const {
    return scrape().sum("accelstat_device_cycles_total", {{"device", device}});
  }

  Script first;
  Script second;
  Settings settings;
  Fleet fleet;
};

/// Device threads are named after their device.
int threads_named(const std::string& name) {
  int count = 0;
  for (const auto& task : fs::directory_iterator{"/proc/self/task"}) {
    if (read_file(task.path() / "comm", 64).value_or("") == name + "\n") ++count;
  }
  return count;
}

}  // namespace

TEST_CASE_METHOD(Machine, "fleet: a device has one thread for as long as it is there") {
  offer({first.offer("gpu0"), first.offer("gpu0"), first.offer("gpu0", "other"),
         second.offer("gpu1")});
  REQUIRE(eventually([&] { return cycles_of("gpu0") > 10 && cycles_of("gpu1") > 10; }));
  CHECK(threads_named("gpu0") == 1);
  CHECK(threads_named("gpu1") == 1);
  CHECK(first.made == 2);

  offer({second.offer("gpu1")});
  REQUIRE(eventually([] { return threads_named("gpu0") == 0; }));
  CHECK(first.stops == 2);
  CHECK(second.stops == 0);
  const double left = cycles_of("gpu0");
  CHECK(left > 10);
  CHECK(scrape().sum("accelstat_workload_cycles_total", {{"device", "gpu0"}}) ==
        left);  // its warm-up is over

  offer({first.offer("gpu0"), second.offer("gpu1")});
  CHECK(eventually([&] {
    REQUIRE(cycles_of("gpu0") >= left);
    return cycles_of("gpu0") > left;
  }));

  offer({second.offer("gpu1")});
  REQUIRE(eventually([] { return threads_named("gpu0") == 0; }));
  fleet.tick(Clock::now() + 4min);
  CHECK(scrape().count("accelstat_device_info") == 2);
  fleet.tick(Clock::now() + 5min);
  CHECK(scrape().count("accelstat_device_info") == 1);

  CHECK(fleet.shut_down(Clock::now() + 30s));
  CHECK(second.stops == 1);
}

TEST_CASE_METHOD(Machine, "fleet: a device that comes and goes quickly loses nothing") {
  double last = 0;
  for (int round = 0; round < 300; ++round) {
    offer(round % 2 == 0 ? std::vector<Offer>{} : std::vector{first.offer("gpu0")});
    const double total = cycles_of("gpu0");
    REQUIRE(total >= last);
    last = total;
  }
  CHECK(eventually([&] { return cycles_of("gpu0") > last + 2; }));
  CHECK(first.starts == first.stops + 1);
}

TEST_CASE_METHOD(Machine,
                 "fleet: a collector that does not return is stalled while the rest go on") {
  std::promise<void> release;
  first.start = [hang = release.get_future().share()] {
    hang.wait();
    return Result<void>{};
  };
  offer({first.offer("stuck"), second.offer("fine")});
  const Labels stalled{{"device", "stuck"}, {"state", "stalled"}};
  CHECK(eventually([&] { return scrape().sum("accelstat_collector_state", stalled) == 1; }));
  CHECK(scrape().sum("accelstat_collector_up", {{"device", "stuck"}}) == 0);
  const double before = cycles_of("fine");
  CHECK(eventually([&] { return cycles_of("fine") > before; }));

  // It is never replaced, whatever is asked of it.
  offer({second.offer("fine")});
  fleet.tick(Clock::now() + 1h);
  offer({first.offer("stuck"), second.offer("fine")});
  CHECK(threads_named("stuck") == 1);

  SECTION("it recovers when the call returns") {
    release.set_value();
    CHECK(eventually([&] { return scrape().sum("accelstat_collector_up") == 2; }));
  }
  SECTION("shutting down does not wait for it") {
    CHECK_FALSE(fleet.shut_down(Clock::now() + 100ms));
    release.set_value();
  }
}

TEST_CASE_METHOD(Machine,
                 "fleet: neither long work with a heartbeat nor a long interval is a stall") {
  first.read = [](Sink& sink) {
    while (sink.keep_going()) std::this_thread::sleep_for(1ms);
    return Result<void>{};
  };
  settings.poll_interval = 1h;
  offer({first.offer("working"), second.offer("resting")});
  std::this_thread::sleep_for(DeviceThread::kStallAfter + 200ms);
  CHECK(scrape().count("accelstat_collector_state", {{"state", "stalled"}}) == 2);
  CHECK(scrape().sum("accelstat_collector_state", {{"state", "stalled"}}) == 0);
  CHECK(cycles_of("resting") == 1);  // and the scrapes read nothing
  CHECK(fleet.shut_down(Clock::now() + 30s));
}

TEST_CASE("discovery: a look that throws is a warning and the next look is made") {
  static std::atomic<bool> throws = true;
  struct Throwing final : Scanner {
    explicit Throwing(const Host& /*host*/) {}
    Inventory scan(Time /*now*/, bool /*is_suspended*/) override {
      if (throws) throw std::runtime_error{"no memory"};
      return {[](const OptionValues&) { return std::vector<Offer>(1); }, {"card"}};
    }
  };
  const Source vendor{.name = "vendor",
                      .wants_scans = [](const OptionValues&) { return true; },
                      .scanner = make_scanner<Throwing>};
  const std::array sources{&vendor};
  Discovery discovery{sources, {}, [] {}};
  const Settings settings;
  discovery.configure(settings);
  REQUIRE(eventually([&] { return discovery.has_looked(); }));
  CHECK_THAT(discovery.notes().at(0).text, has("no memory"));
  CHECK(discovery.offers(settings).empty());

  throws = false;
  discovery.configure(settings);
  CHECK(eventually([&] { return discovery.offers(settings).size() == 1; }));
  CHECK(discovery.notes().empty());
  discovery.request_stop();
  CHECK(discovery.wait_until(Clock::now() + 30s));
}

}  // namespace accelstat::test
