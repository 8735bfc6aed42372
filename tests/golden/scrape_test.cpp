// A whole scrape of a scripted machine, with every kind of series.

#include <regex>
#include <set>
#include <sstream>

#include "collectors/amd/sqtt/report.hpp"
#include "collectors/dpa/reader.hpp"
#include "collectors/ranges/report.hpp"
#include "daemon/devices/device.hpp"
#include "daemon/export/page.hpp"
#include "tests/golden/golden.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/scripted.hpp"

namespace accelstat::test {
namespace {

const Workload training_pod{.pod_namespace = "team-a",
                            .pod = "train-0",
                            .container = "main",
                            .pod_uid = "5f0c",
                            .container_id = "9be1"};
const Workload batch_job{.unit = "slurmstepd.scope", .slurm_job_id = "4242"};

Result<void> report_every_quantity(Sink& sink) {
  std::vector<Measure> measures;
  Work work;
  for (const QuantityInfo& info : kQuantities) {
    if (info.quantity > Quantity::estimated_busy_seconds) break;  // those of 0.1.0
    measures.push_back({info.quantity, static_cast<Method>(measures.size() % 3)});
    work[info.quantity] = 250'000'001 * measures.size();
  }
  const Meter meter = sink.meter({"shader", measures});
  meter.add({Task{10, "train.py"}, Task{11, "a \"quoted\"\n\xFF"}, &training_pod}, work);
  meter.add({}, work);
  sink.meter({"copy", kCycles}).add({Task{20, "solver"}, {}, &batch_job}, cycles(7));
  return {};
}

Result<void> report_device_figures(Sink& sink) {
  sink.record(sqtt::kInstructionsByKind, {"valu"}, 12);
  sink.record(dpa::kExecutionTimes, {}, 30e-6);
  sink.record(kCapacity, {"shader"}, 1);
  sink.record(kCapacity, {"copy"}, 2);
  sink.record(kTimerFrequency, {}, 19'200'000);
  sink.health().loss("events", 3);
  sink.health().count_errors(Reason::failed, 2);
  return {};
}

Result<void> report_many_threads(Sink& sink) {
  for (std::uint64_t id = 1; id <= 20; ++id) {
    const Workload service{.unit = fmt::format("filter-{}.service", id)};
    sink.meter({"dpa", kCycles}).add({Task{id, "filter"}, Task{id, "rx"}, &service}, cycles(id));
  }
  return {};
}

Result<void> report_many_ranges(Sink& sink) {
  const Owner loader{Task{10, "train.py"}, Task{12, "loader"}, &training_pod};
  ranges::report(sink, {}, "default", "no owner", {1, 1});
  ranges::report(sink, {loader.process, {}, loader.workload}, "default", "no thread", {1, 500});
  for (std::uint64_t id = 1; id <= 12; ++id) {
    ranges::report(sink, loader, "default", fmt::format("step {}", id), {id, id * 1'500'000});
  }
  for (std::uint64_t id = 30; id < 36; ++id) {
    ranges::report(sink, {Task{id, "worker"}}, "default", "load", {1, 1000});
  }
  return {};
}

DeviceView poll_twice(const DeviceInfo& info, std::vector<Offer> offers, std::size_t limit) {
  for (Offer& offer : offers) offer.device = info;
  SteppedSupervisor supervisor;
  Device device{info, supervisor};
  device.assign({offers, 1s, {limit, Level::thread, 5min, 0s}});
  for (int poll = 0; poll < 2; ++poll, supervisor.time += 1s) device.poll();
  return {std::make_shared<DeviceSnapshot>(device.snapshot())};
}

/// Sorted, since the order of series is no promise. What differs from run to run becomes "*".
std::string comparable(const std::string& page) {
  const std::regex varying{
      R"(^(process_\w+|accelstat_build_info|accelstat_collector_last_success\S+)[{ ].*)"};
  std::multiset<std::string> lines;
  std::istringstream text{page};
  for (std::string line; std::getline(text, line);) {
    lines.insert(std::regex_replace(line, varying, "$1 *"));
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace

TEST_CASE("golden: a whole scrape with ranges and overflow") {
  Script quantities{.read = report_every_quantity};
  Script figures{.read = report_device_figures};
  Script denied{.start = [] { return fail(Reason::denied, "needs root"); }};
  Script threads{.read = report_many_threads};
  Script ranges{.read = report_many_ranges};
  const std::array devices{
      poll_twice(
          {"0000:03:00.0", "amd", "MI300X", "amdgpu"},
          {quantities.offer("", "sqtt"), figures.offer("", "fdinfo"), denied.offer("", "jobs")},
          1000),
      poll_twice({"0000:04:00.0", "nvidia", "BlueField-3", "mlx5_core", IdSpace::device},
                 {threads.offer("", "dpa")}, 24),
      poll_twice({"host"}, {ranges.offer("", "ranges")}, 32)};

  check_golden("scrape.txt", comparable(metrics::daemon_page(devices, true)));
}

}  // namespace accelstat::test
