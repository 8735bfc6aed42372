#include "daemon/cli/top_table.hpp"
#include "daemon/export/activity/monitor.hpp"
#include "daemon/export/activity/notices.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

/// A GPU whose busy time is both reported by a probe and estimated, seen over two seconds.
struct Watched : Recording {
  Watched() {
    add(1, 11, Quantity::busy_seconds, 700);
    observe(1s);
    add(1, 11, Quantity::busy_seconds, 500'000'000);
    add(1, 11, Quantity::cycles, 4000);
    add(1, 11, Quantity::instructions, 1000);
    add(1, 12, Quantity::busy_seconds, 100'000'000);
    add(1, 12, Quantity::cycles, 8000);
    Work work;
    work[Quantity::estimated_busy_seconds] = 800'000'000;
    for (const std::uint64_t pid : {1, 2}) estimates.add({Task{pid, "program"}}, work);
    observe(3s);
  }

  void add(std::uint64_t pid, std::uint64_t tid, Quantity quantity, std::uint64_t amount) const {
    Work work;
    work[quantity] = amount;
    counts.add({Task{pid, "program"}, Task{tid, "worker"}}, work);
  }

  void observe(Duration when, State shown = State::running) {
    DeviceSnapshot snapshot{{"gpu"}, {sink.status()}, ledger.snapshot(), Time{when}};
    snapshot.collectors[0].state = shown;
    snapshot.collectors[0].changes_of_state = changes_of_state;
    views = {{std::make_shared<DeviceSnapshot>(snapshot)}};
    monitor.observe(views);
  }

  [[nodiscard]] activity::Engine engine(activity::Bounds bounds = {9, 9}) const {
    return monitor.describe(views, bounds).at(0).engines.at(0);
  }

  [[nodiscard]] std::string table(const cli::TopChoices& choices) const {
    std::string text;
    for (const auto& line : cli::top_lines({"", monitor.describe(views, {9, 9})}, choices, 100))
      text += line.text + "\n";
    return text;
  }

  Meter counts = sink.meter({"cuda", std::array{Measure{Quantity::busy_seconds, Method::exact},
                                                Measure{Quantity::cycles, Method::exact},
                                                Measure{Quantity::instructions, Method::exact}}});
  Meter estimates = sink.meter(
      {"cuda", std::array{Measure{Quantity::estimated_busy_seconds, Method::estimated}}});
  std::uint64_t changes_of_state = 0;
  activity::Monitor monitor;
  std::vector<DeviceView> views;
};

}  // namespace

TEST_CASE_METHOD(Watched, "activity: rates are the growth between two polls") {
  const activity::Engine gpu = engine();
  CHECK(gpu.value("busy") == 0.8);
  CHECK_FALSE(gpu.figures.at("busy").is_exact);
  CHECK_FALSE(gpu.figures.contains("executions"));
  REQUIRE(gpu.parts.size() == 2);
  CHECK(gpu.parts[0].id == "2");
  CHECK(gpu.parts[0].value("busy") == 0.4);
  CHECK(gpu.parts[1].value("busy") == 0.3);
  CHECK(gpu.parts[1].figures.at("busy").is_exact);
  CHECK(gpu.parts[1].figures.at("busy").is_self_reported);
  CHECK_FALSE(gpu.parts[0].figures.at("busy").is_self_reported);
  const activity::Usage& thread = gpu.parts[1].parts.at(0);
  CHECK(thread.id == "11");
  CHECK(thread.value("cycles") == 2000);
  CHECK(thread.value("ipc") == 0.25);
  CHECK(engine({1, 9}).more == 1);
  CHECK(engine({9, 2}).parts[1].more == 1);
}

TEST_CASE_METHOD(Watched, "activity: idle is 0 but paused or stalled is unknown") {
  observe(4s);
  CHECK(engine().figures.at("busy").value == 0);
  CHECK(engine().parts.empty());
  observe(5s, State::paused);
  CHECK(engine().figures.empty());
  views[0].stalled = true;
  CHECK(monitor.describe(views, {9, 9}).at(0).engines.empty());
}

TEST_CASE_METHOD(Watched,
                 "activity: after a pause there is no rate until a whole interval has one") {
  changes_of_state = 2;
  observe(3100ms);
  CHECK(monitor.describe(views, {9, 9}).at(0).engines.empty());
  observe(4s);
  CHECK(monitor.describe(views, {9, 9}).at(0).engines.empty());
  observe(5s);
  CHECK(engine().figures.contains("busy"));
}

TEST_CASE_METHOD(Watched, "activity: a level that comes back shows no burst") {
  ledger.configure({.limit = 1000, .finest_level = Level::workload});
  observe(4s);
  ledger.configure({.limit = 1000});
  observe(5s);
  CHECK(engine().parts.empty());
}

TEST_CASE_METHOD(Recording, "activity: with no processes' series a workload's own work counts") {
  ledger.configure({.limit = 100, .finest_level = Level::workload});
  const Meter usage =
      sink.meter({"cuda", std::array{Measure{Quantity::usage_seconds, Method::estimated}}});
  const auto snapshot_after = [&](std::initializer_list<const char*> jobs) {
    for (const char* job : jobs) {
      const Workload workload{.slurm_job_id = job};
      usage.add({.workload = &workload}, amount_of(Quantity::usage_seconds, 1'000'000'000));
    }
    DeviceSnapshot snapshot{{"gpu"}, {sink.status()}, ledger.snapshot(), time += 5s};
    snapshot.collectors[0].name = "cuda";
    snapshot.collectors[0].state = State::running;
    return snapshot;
  };
  const DeviceSnapshot earlier = snapshot_after({"7", "8"});
  activity::Device device;
  device.allocations = {{"job 7", "", {{"used", 0}}}, {"job 8", "", {{"used", 0}}}};
  const auto notices = activity::idle_holders(device, earlier, snapshot_after({"7"}));
  REQUIRE(notices.size() == 1);
  CHECK(notices[0].text == "job 8 has reserved this device, and does no work");
}

TEST_CASE_METHOD(Watched, "activity: top sorts and filters") {
  CHECK(table({}) ==
        "ENGINE, PROCESS, THREAD  WORKLOAD   ▼BUSY  MEMORY  CYCLES/s  INSTR/s     IPC\n"
        "gpu\n"
        "  use -\n"
        "  cuda                             ~80.0%       -       ~6k     ~500  ~0.083\n"
        "      2 program                    ~40.0%       -         -        -       -\n"
        "    + 1 program                    *30.0%       -        6k      500   0.083\n");

  const std::string by_cycles = table({2, "", true});
  CHECK(by_cycles.find("1 program") < by_cycles.find("12 worker"));
  CHECK(by_cycles.find("12 worker") < by_cycles.find("11 worker"));
  CHECK(by_cycles.find("11 worker") < by_cycles.find("2 program"));
  CHECK_THAT(table({0, "12"}), has("12 worker") && !has("11 worker") && !has("2 program"));
}

}  // namespace accelstat::test
