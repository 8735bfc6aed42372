// A whole scrape of a scripted machine, with every kind of series.

#include <regex>
#include <set>
#include <sstream>

#include "collectors/amd/sqtt/report.hpp"
#include "collectors/capacity.hpp"
#include "collectors/dpa/reader.hpp"
#include "daemon/devices/device.hpp"
#include "daemon/export/page.hpp"
#include "tests/golden/golden.hpp"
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
    measures.push_back({info.quantity, static_cast<Method>(measures.size() % 3)});
    work[info.quantity] = 250'000'001 * measures.size();
  }
  const Meter meter = sink.meter("shader", measures);
  sink.add(meter, {Task{10, "train.py"}, Task{11, "a \"quoted\"\n\xFF"}, &training_pod}, work);
  sink.add(meter, {}, work);
  sink.add(sink.meter("copy", kCycles), {Task{20, "solver"}, {}, &batch_job}, cycles(7));
  return {};
}

Result<void> report_device_figures(Sink& sink) {
  sink.count(sqtt::kInstructionsByKind, "valu", 12);
  sink.observe(dpa::kExecutionTimes, 30'000);
  sink.set(kCapacity, {{{"shader"}, 1}, {{"copy"}, 2}});
  sink.timer_frequency(19'200'000);
  sink.loss("events", 3);
  sink.count_errors(Reason::failed, 2);
  return {};
}

Result<void> report_many_threads(Sink& sink) {
  for (std::uint64_t id = 1; id <= 20; ++id) {
    const Workload service{.unit = fmt::format("filter-{}.service", id)};
    sink.add(sink.meter("dpa", kCycles), {Task{id, "filter"}, Task{id, "rx"}, &service},
             cycles(id));
  }
  return {};
}

Result<void> report_many_ranges(Sink& sink) {
  const Owner loader{Task{10, "train.py"}, Task{12, "loader"}, &training_pod};
  sink.add_ranges({}, {"default", "no owner", 1, 1});
  sink.add_ranges({loader.process, {}, loader.workload}, {"default", "no thread", 1, 500});
  for (std::uint64_t id = 1; id <= 12; ++id) {
    sink.add_ranges(loader, {"default", fmt::format("step {}", id), id, id * 1'500'000});
  }
  for (std::uint64_t id = 30; id < 36; ++id) {
    sink.add_ranges({Task{id, "worker"}}, {"default", "load", 1, 1000});
  }
  return {};
}

DeviceView poll_twice(const DeviceInfo& info, std::vector<Offer> offers, std::size_t limit) {
  for (Offer& offer : offers) offer.device = info;
  Device device{info, [] { return true; }};
  device.assign({offers, 1s, {limit, Level::thread, 5min, 0s}}, Time{});
  device.poll(Time{} + 1s);
  device.poll(Time{} + 2s);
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
