#include "collectors/drm/oa/attribution.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using host::HostTask;

host::IdentityPtr thread(std::uint64_t pid, std::uint64_t tid, std::uint64_t born = 1) {
  return std::make_shared<host::Identity>(
      host::Identity{HostTask{pid, born, "app"}, HostTask{tid, born, "worker"}});
}

Time at(int milliseconds) { return Time{1h + std::chrono::milliseconds{milliseconds}}; }

struct SharedGpu : Recording {
  SharedGpu() {
    history.keep_history(true);
    history.lose_track(at(-1000));
    history.set_known_until(at(10'000));
  }

  void job(const host::IdentityPtr& who, int from, int to) {
    history.open(++serial, who, at(from));
    history.close(serial, at(to));
  }

  /// Who gets one slice: "PID/TID", "PID", or the reason for nobody.
  [[nodiscard]] std::string owner_of(int from, int to, bool has_loss = false) const {
    Recording own;
    oa::Attribution attribution;
    attribution.add({cycles(1), has_loss, std::pair{at(from), at(to)}});
    drm::JobHistory copy = history;  // a report uses up the history
    attribution.report(own.sink, own.sink.meter({"render", kCycles}), copy, true);
    const Scrape page = own.scrape();
    for (const auto& [labels, value] : page.select("accelstat_oa_unattributed_cycles_total")) {
      if (value > 0) return labels.at("reason");
    }
    const auto threads = page.select("accelstat_thread_cycles_total");
    const std::string pid =
        page.select("accelstat_process_cycles_total").begin()->first.at("process_id");
    return threads.empty() ? pid : pid + "/" + threads.begin()->first.at("thread_id");
  }

  static Work cycles(std::uint64_t count) {
    Work work;
    work[Quantity::cycles] = count;
    return work;
  }

  static constexpr std::array kCycles{Measure{Quantity::cycles, Method::exact}};
  drm::JobHistory history;
  std::uint64_t serial = 0;
};

}  // namespace

TEST_CASE_METHOD(SharedGpu, "attribution: only what provably ran alone gets the cycles") {
  job(thread(10, 11), 0, 100);
  job(thread(10, 11), 110, 200);
  job(thread(10, 12), 210, 300);
  job(thread(20, 21), 310, 400);
  job(nullptr, 500, 600);
  job(thread(20, 21, 2), 700, 800);
  CHECK(owner_of(-50, 50) == "10/11");
  CHECK(owner_of(50, 150) == "10/11");
  CHECK(owner_of(150, 250) == "10");
  CHECK(owner_of(250, 350) == "shared");
  CHECK(owner_of(410, 490) == "no_job");
  CHECK(owner_of(510, 520) == "shared");
  CHECK(owner_of(10, 20, true) == "lost");
  CHECK(owner_of(-990, -980) == "lost");
  CHECK(owner_of(9990, 10'010) == "lost");

  history.open(100, thread(10, 11), at(1000));
  job(thread(30, 31), 1100, 1200);
  CHECK(owner_of(1010, 1090) == "10/11");
  CHECK(owner_of(1110, 1190) == "shared");
  CHECK(owner_of(1210, 5000) == "10/11");

  history.lose_track(at(6000));
  CHECK(owner_of(1210, 5000) == "lost");
  history.set_known_until(std::nullopt);
  CHECK(owner_of(7000, 7001) == "no_source");
}

TEST_CASE_METHOD(SharedGpu, "attribution: a pid's next owner is somebody else") {
  job(thread(20, 21, 1), 0, 100);
  job(thread(20, 21, 2), 110, 200);
  CHECK(owner_of(50, 150) == "shared");
}

TEST_CASE_METHOD(SharedGpu,
                 "attribution: nobody is alone while another is busy for longer than it has jobs") {
  constexpr std::uint64_t kMillisecond = 1'000'000;
  job(thread(10, 11), 0, 100);
  job(thread(20, 21), 200, 210);
  history.add_busy(thread(10, 11), 100 * kMillisecond);
  history.add_busy(thread(20, 21), 9 * kMillisecond);
  CHECK(owner_of(10, 20) == "10/11");
  history.add_busy(thread(20, 21), 500 * kMillisecond);
  CHECK(owner_of(10, 20) == "shared");
  CHECK(owner_of(201, 202) == "20");
}

TEST_CASE_METHOD(SharedGpu, "attribution: a slice waits until the jobs of its time are known") {
  job(thread(10, 11), 9000, 9990);
  oa::Attribution attribution;
  attribution.add({cycles(7), false, std::pair{at(9980), at(10'020)}});
  attribution.report(sink, sink.meter({"render", kCycles}), history, false);
  CHECK(total("cycles") == 0);
  history.set_known_until(at(11'000));
  attribution.report(sink, sink.meter({"render", kCycles}), history, false);
  CHECK(scrape().sum("accelstat_thread_cycles_total", {{"thread_id", "11"}}) == 7);
}

TEST_CASE_METHOD(SharedGpu, "estimate: the total is shared by busy time and nothing is left over") {
  const Meter meter = sink.meter({"render", oa::Estimate::measures_for(kCycles)});
  const auto estimated = [&](const std::string& pid) {
    return scrape().sum("accelstat_process_estimated_cycles_total", {{"process_id", pid}});
  };
  const auto process = [](std::uint64_t pid) {
    return std::make_shared<host::Identity>(host::Identity{HostTask{pid}});
  };
  oa::Estimate estimate;
  estimate.add(cycles(1'000'003));
  estimate.report(meter, at(0), false);
  CHECK(total("estimated_cycles") == 0);  // fdinfo may be a poll behind
  for (const std::uint64_t part : {1, 2, 7}) sink.processes().busy().add(process(part), part * 900);
  estimate.add_busy(sink.processes().busy());
  estimate.report(meter, at(1000), false);
  CHECK(estimated("1") == 100'000);
  CHECK(estimated("2") == 200'000);
  CHECK(estimated("7") == 700'003);

  estimate.add(cycles(50));
  for (const int when : {2000, 3000}) estimate.report(meter, at(when), false);
  CHECK(estimated("unattributed") == 50);
  CHECK(scrape().count("accelstat_device_estimated_instructions_total") == 0);
}

}  // namespace accelstat::test
