#include "daemon/ledger/ledger.hpp"

#include "collectors/ranges/report.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/scrape.hpp"
#include "tests/support/scripted.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

const std::string workloads = "accelstat_workload_cycles_total";
const std::string processes = "accelstat_process_cycles_total";
const std::string threads = "accelstat_thread_cycles_total";
const Workload web{.unit = "web.service"};

/// With one quantity, a workload or a thread takes 1 of the limit and a process 2.
struct Books {
  explicit Books(SeriesSettings settings = {1000, Level::thread, 5min, 0s},
                 IdSpace space = IdSpace::host)
      : ledger("gpu", space, settings) {}

  void add(const Owner& owner, std::uint64_t amount = 1) {
    ledger.add(meter, owner, cycles(amount));
  }
  void wait(Duration time) { ledger.advance(now += time); }
  Scrape scrape() { return Scrape{DeviceSnapshot{{"gpu"}, {}, ledger.snapshot()}}; }
  double process(const std::string& id) { return scrape().sum(processes, {{"process_id", id}}); }

  Time now;
  Ledger ledger;
  MeterId meter = ledger.open("test", {"render", kCycles}).value();
};

Labels with_device(Labels labels) {
  labels.insert({{"device", "gpu"}, {"engine", "render"}});
  return labels;
}

using Series = std::map<Labels, double>;

}  // namespace

TEST_CASE_METHOD(Books, "ledger: work goes to each level that is known") {
  add({Task{0, "app"}, Task{7, "worker"}, &web}, 1);
  add({Task{0, "app"}, {}, &web}, 10);
  add({{}, Task{9}}, 100);
  const Scrape page = scrape();
  CHECK(page.select("accelstat_device_cycles_total") == Series{{with_device({}), 111}});
  CHECK(page.select(workloads) == Series{{with_device({{"unit", "web.service"}}), 11},
                                         {with_device({{"unit", "unattributed"}}), 100}});
  CHECK(page.select(processes) ==
        Series{{with_device({{"process_id", "0"}, {"process_name", "app"}}), 11},
               {with_device({{"process_id", "unattributed"}}), 100}});
  CHECK(page.sum(threads,
                 {{"process_name", "app"}, {"thread_id", "7"}, {"thread_name", "worker"}}) == 1);
  CHECK(page.sum(threads, {{"process_id", "unattributed"}, {"thread_id", "9"}}) == 100);
  CHECK(page.count("accelstat_process_info", {{"process_id", "0"}, {"unit", "web.service"}}) == 1);
  CHECK(page.count("accelstat_device_instructions_total") == 0);  // not measured, so absent
}

TEST_CASE_METHOD(Books, "ledger: totals that go by a handle go on past 64 bits") {
  SeriesHandle handle;
  for (int count = 0; count < 6; ++count) add({Task{1}, Task{2}, &web, &handle}, 1ULL << 62U);
  for (const std::string& level : {workloads, processes, threads})
    CHECK(scrape().sum(level) == 6 * 0x1p62);
  CHECK(scrape().sum("accelstat_device_cycles_total") == 6 * 0x1p62);
}

TEST_CASE_METHOD(Recording, "ledger: ranges take no room for workload series") {
  ledger.configure({.limit = 100});
  for (std::uint64_t id = 0; id < 200; ++id) {
    const Workload job{.slurm_job_id = std::to_string(id)};
    const Owner owner{Task{id}, {}, &job};
    ranges::report(sink, owner, "default", "step", {1, 1});
    sink.end(owner);
  }
  CHECK(ledger.snapshot().refusals.sum() == 0);
}

TEST_CASE_METHOD(Books, "ledger: an ended owner lingers and its workload stays an hour") {
  add({Task{1}, Task{2}, &web}, 5);
  wait(24h);  // silence alone ends nothing
  ledger.end({Task{1}});
  wait(5min - 1s);
  CHECK(scrape().sum(threads) == 5);
  CHECK(process("1") == 5);
  wait(1s);
  for (const auto& metric : {threads, processes, std::string{"accelstat_process_info"}}) {
    CHECK(scrape().count(metric) == 0);
  }
  wait(1h - 2s);
  CHECK(scrape().sum(workloads) == 5);
  wait(1s);
  CHECK(scrape().count(workloads) == 0);
  CHECK(scrape().sum("accelstat_device_cycles_total") == 5);
}

TEST_CASE_METHOD(Books, "ledger: a thread can end before its process") {
  add({Task{1}, Task{2}});
  add({Task{1}, Task{3}});
  ledger.end({Task{1}, Task{2}});
  wait(5min);
  CHECK(scrape().count(threads) == 1);
  CHECK(process("1") == 2);
}

TEST_CASE("ledger: a recorded owner ends after a linger without work") {
  Books books{{1000, Level::thread, 5min, 0s}, IdSpace::recorded};
  books.add({Task{1}, Task{2}});
  books.wait(4min);
  books.add({Task{1}});
  books.wait(1min);  // the thread ends
  books.wait(4min);  // the process ends
  books.wait(1min);
  CHECK(books.scrape().count(threads) == 0);
  CHECK(books.process("1") == 2);
  books.wait(4min);
  CHECK(books.scrape().count(processes) == 0);
}

TEST_CASE_METHOD(Books, "ledger: names and reused ids") {
  add({Task{1, "first"}}, 1);
  add({Task{1, "renamed"}}, 2);
  CHECK(scrape().sum(processes, {{"process_name", "first"}}) == 3);

  ledger.end({Task{1}});
  add({Task{1, "second"}}, 10);
  CHECK(scrape().sum(processes, {{"process_name", "second"}}) == 10);
  CHECK(scrape().count("accelstat_process_info") == 1);
  CHECK(scrape().count("accelstat_process_info", {{"process_name", "second"}}) == 1);

  ledger.end({Task{1}});
  add({Task{1, "first"}, {}, &web}, 100);  // its series still lingers, and counts on
  CHECK(scrape().count("accelstat_process_info",
                       {{"process_name", "first"}, {"unit", "web.service"}}) == 1);
  wait(10min);
  CHECK(scrape().select(processes) ==
        Series{{with_device({{"process_id", "1"}, {"process_name", "first"}}), 103}});
  CHECK(scrape().sum(workloads, {{"unit", "web.service"}}) == 100);
}

TEST_CASE_METHOD(Books, "ledger: names that are equal once repaired are one series") {
  add({Task{1, "a\xFE"}});
  ledger.end({Task{1}});
  add({Task{1, "a\xFF"}});
  CHECK(scrape().sum(processes, {{"process_name", "a�"}}) == 2);
}

TEST_CASE("ledger: only a new workload waits for the warm-up and only once") {
  Books books{{1000, Level::thread, 5min, 1min}};
  books.add({Task{1}, {}, &web}, 5);
  books.ledger.end({Task{1}});
  books.wait(59s);
  CHECK(books.scrape().select(workloads) == Series{{with_device({{"unit", "web.service"}}), 0}});
  CHECK(books.process("1") == 5);
  books.wait(1s);
  CHECK(books.scrape().sum(workloads) == 5);

  books.ledger.configure({1000, Level::thread, 5min, 1h});
  books.add({Task{2}, {}, &web}, 1);
  CHECK(books.scrape().sum(workloads) == 6);
}

TEST_CASE("ledger: at the limit threads are refused first and then processes overflow") {
  Books books{{100, Level::thread, 5min, 0s}};
  for (std::uint64_t id = 0; id < 100; ++id) books.add({Task{1}, Task{id}});
  CHECK(books.scrape().count(threads) == 78);
  CHECK(books.process("1") == 100);

  for (std::uint64_t id = 2; id < 12; ++id) books.add({Task{id}});
  CHECK(books.scrape().count(processes) == 1 + 5 + 1);
  CHECK(books.process("overflow") == 5);

  // Workloads still have their share, and past it their own overflow.
  for (int id = 0; id < 12; ++id) {
    const Workload job{.slurm_job_id = std::to_string(id)};
    books.add({Task{50}, {}, &job});
  }
  const Scrape page = books.scrape();
  CHECK(page.sum(workloads, {{"slurm_job_id", "9"}}) == 1);
  CHECK(page.sum(workloads, {{"unit", "overflow"}}) == 2);
  CHECK(page.sum("accelstat_series_refusals_total", {{"level", "thread"}}) == 22);
}

TEST_CASE("ledger: at the limit the series that ended longest ago goes first") {
  Books books{{10, Level::thread, 5min, 0s}};
  for (const std::uint64_t id : {1, 2, 3, 4}) books.add({Task{id}});
  for (const std::uint64_t id : {3, 1}) {
    books.wait(1s);
    books.ledger.end({Task{id}});
  }
  books.add({Task{5}});
  CHECK(books.process("3") == 0);
  CHECK(books.process("1") == 1);
  CHECK(books.process("5") == 1);
  CHECK(books.process("overflow") == 0);

  books.ledger.configure({1, Level::thread, 5min, 0s});
  CHECK(books.scrape().count(processes) == 3);  // the live ones
}

TEST_CASE("ledger: a quantity that comes late takes its room in the limit") {
  const auto page_with = [](bool comes_late) {
    constexpr std::array kBoth{kCycles[0], Measure{Quantity::busy_seconds, Method::exact}};
    Books books{{200, Level::thread, 5min, 0s}};
    if (!comes_late) books.ledger.open("test", {"render", kBoth}).value();
    for (std::uint64_t id = 0; id < 20; ++id) books.add({Task{id % 2}, Task{id}, &web});
    books.ledger.end({Task{1}});
    books.ledger.open("test", {"render", kBoth}).value();
    for (std::uint64_t id = 100; id < 200; ++id) books.add({Task{0}, Task{id}, &web});
    for (std::uint64_t id = 200; id < 300; ++id) books.add({Task{id}, Task{id}});
    return books.scrape();
  };
  const Scrape late = page_with(true);
  const Scrape early = page_with(false);
  CHECK(late.count(threads, {{"process_id", "0"}}) == 38);  // of 80: 3, and 2 for each
  CHECK(late.count(threads) == early.count(threads));
  CHECK(late.count(processes) == early.count(processes));
}

TEST_CASE("ledger: no one workload can take the room of the others") {
  Books books{{100, Level::thread, 5min, 0s}};
  for (std::uint64_t id = 0; id < 1000; ++id) books.add({Task{id}, Task{id}, &web});
  const Workload quiet{.unit = "quiet.service"};
  books.add({Task{5000}, Task{5001}, &quiet});
  CHECK(books.scrape().sum(threads, {{"thread_id", "5001"}}) == 1);
  CHECK(books.scrape().sum(workloads, {{"unit", "web.service"}}) == 1000);
}

TEST_CASE("ledger: churn of processes does not push out an ended workload") {
  Books books{{100, Level::thread, 5min, 0s}};
  books.add({Task{1}, {}, &web});
  books.ledger.end({Task{1}});
  for (std::uint64_t id = 2; id < 200; ++id) {
    books.wait(1s);
    books.add({Task{id}});
    books.ledger.end({Task{id}});
  }
  CHECK(books.scrape().sum(workloads, {{"unit", "web.service"}}) == 1);
}

TEST_CASE_METHOD(Books, "ledger: the finest level can change while it runs") {
  const Owner owner{Task{1}, Task{2}, &web};
  add(owner);
  ledger.configure({1000, Level::workload, 5min, 0s});
  for (int minute = 0; minute < 120; ++minute) {
    add(owner);
    wait(1min);
  }
  CHECK(scrape().count(processes) + scrape().count(threads) +
            scrape().count("accelstat_process_info") ==
        0);
  CHECK(scrape().sum(workloads) == 121);
  ledger.configure({1000, Level::thread, 5min, 0s});
  add(owner);
  CHECK(scrape().sum(threads) == 1);
}

TEST_CASE_METHOD(Books, "ledger: a quantity of an engine has one meter") {
  const std::array more{kCycles[0], Measure{Quantity::executions, Method::exact}};
  const std::array other{Measure{Quantity::busy_seconds, Method::exact}};
  CHECK(ledger.open("test", {"render", more}).value() == meter);
  CHECK(ledger.open("test", {"copy", kCycles}).value() != meter);
  Work work;
  work[Quantity::busy_seconds] = 1'500'000'000;
  ledger.add(ledger.open("test", {"render", other}).value(), {Task{1}}, work);
  CHECK(scrape().sum("accelstat_process_busy_seconds_total") == 1.5);
  CHECK(scrape().count(processes) == 0);  // no zero is invented for the other meter
}

TEST_CASE_METHOD(Books, "ledger: a meter that overlaps two earlier ones repeats no series") {
  const std::array second{Measure{Quantity::executions, Method::exact}};
  const std::array both{kCycles[0], second[0]};
  Work work = cycles(3);
  work[Quantity::executions] = 5;
  ledger.add(meter, {Task{1}}, work);
  ledger.add(ledger.open("test", {"render", second}).value(), {Task{1}}, work);
  ledger.add(ledger.open("test", {"render", both}).value(), {Task{1}}, work);
  CHECK(scrape().sum(processes) == 6);
  CHECK(scrape().sum("accelstat_process_executions_total") == 10);
  CHECK_THAT(ledger.open("other", {"render", second}).error().message,
             has("test already reports the executions"));
}

}  // namespace accelstat::test
