#include "collectors/dpa/collector.hpp"
#include "collectors/simulated/doca_library.hpp"
#include "daemon/devices/device.hpp"
#include "daemon/export/activity/series.hpp"
#include "daemon/system/log.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/exporter.hpp"

namespace accelstat::bench {
namespace {

constexpr std::uint32_t kThreads = 10'000;
constexpr std::uint32_t kThreadsPerProcess = 8;  // as in the stock exporter
constexpr double kTarget = 100;

}  // namespace

void dpa_poll() {
  using namespace std::chrono_literals;
  fmt::print(
      "\nOne DPA poll of {} threads, with ledger and snapshot, beside one stock scrape of {} "
      "series\n",
      kThreads, kThreads * 4);
  if (Exporter::lacks_stock()) return;
  log::configure(LogLevel::warn, LogFormat::logfmt);
  const auto machine = simulated::DpaMachine::open().value();
  simulated::doca::attach(machine);
  simulated::DpaCard& card = machine->add_card("0000:03:00.0");
  for (std::uint32_t id = 0; id < kThreads; ++id) {
    const std::uint32_t process = id / kThreadsPerProcess;
    if (id % kThreadsPerProcess == 0) card.spawn(process, fmt::format("workload-{}", process));
    card.spawn_thread(process, id, fmt::format("worker-{}", id % kThreadsPerProcess));
  }

  const Offer offer =
      dpa::offer_for(dpa::bind_doca(simulated::doca::find_symbol).value(), "0000:03:00.0", {});
  struct : Supervisor {
    // As a device's thread does.
    bool keep_going() override { return Clock::now() != Time{}; }
  } supervisor;
  Device device{offer.device, supervisor};
  device.assign({{offer}, 1s, {1'000'000, Level::thread, 5min, 0s}});
  device.poll();
  DeviceSnapshot snapshot = device.snapshot();

  // The scrapes in between leave our caches as cold as a second's sleep would.
  const Exporter stock = Exporter::stock(std::size_t{kThreads} * 4);
  Race best;
  for (int round = 0; round < 25; ++round) {
    for (auto& thread : card.threads()) card.run(thread, {500 + thread.id, 900'000, 70'000, 20});
    const double before = stock.cpu_seconds();
    stock.scrape();
    best.baseline = std::min(best.baseline, stock.cpu_seconds() - before);
    best.ours = std::min(best.ours, cpu_seconds([&] {
                           device.poll();
                           snapshot = device.snapshot();
                         }));
  }
  const auto cycles_at = [&](Level level) {
    return activity::values_of(snapshot.totals, level, Quantity::cycles);
  };
  if (cycles_at(Level::thread).size() != kThreads ||
      cycles_at(Level::device).begin()->second != card.done.cycles) {
    throw std::runtime_error{"the poll did not count all the work"};
  }
  const double ratio = best.baseline / best.ours;
  fmt::print("poll {:.2f} ms, scrape {:.0f} ms: 1/{:.0f}, target 1/{:.0f}  {}\n", best.ours * 1e3,
             best.baseline * 1e3, ratio, kTarget, verdict(ratio >= kTarget));
}

}  // namespace accelstat::bench
