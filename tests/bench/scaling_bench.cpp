#include <fmt/core.h>

#include <thread>

#include "collectors/simulated/machine.hpp"
#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/exporter.hpp"
#include "tests/support/files.hpp"

namespace accelstat::bench {
namespace {

using namespace std::chrono_literals;

constexpr double kMostGrowth = 12;

struct Cost {
  double seconds;
  double mebibytes;
};

/// From its start, through three more polls and a scrape after each.
Cost cost_of_a_while(const Exporter& daemon) {
  for (int second = 0; second < 3; ++second) {
    std::this_thread::sleep_for(1100ms);
    daemon.scrape(true);
  }
  return {daemon.cpu_seconds(), daemon.peak_mebibytes()};
}

Cost with_threads(std::size_t count) {
  const test::TempDir runtime;
  return cost_of_a_while(Exporter::with_card(runtime.path(), count));
}

Cost with_processes(std::size_t count) {
  const test::TempDir folder;
  simulated::Machine machine{folder / "machine"};
  machine.plug({});
  for (std::size_t pid = 100; pid < 100 + count; ++pid) {
    machine.spawn(pid, "app");
    machine.open(pid, 5, "/dev/dri/renderD128",
                 fmt::format("drm-driver:\ti915\ndrm-client-id:\t{}\ndrm-pdev:\t0000:00:02.0\n"
                             "drm-engine-render:\t1000 ns\n",
                             pid));
  }
  const Host host = machine.host();
  return cost_of_a_while(Exporter::ours(
      folder / "run",
      {"--collector.fdinfo", "--path.procfs=" + host.procfs.native(),
       "--path.sysfs=" + host.sysfs.native(), "--path.rootfs=" + host.rootfs.native()}));
}

/// Of a watched folder into which traces are moved all at once.
Cost with_traces(std::size_t files, const std::string& trace) {
  const test::TempDir folder;
  for (std::size_t dispatch = 0; dispatch < files; ++dispatch) {
    test::write_file(folder / fmt::format("new/7_1_shader_engine_0_{}.att", dispatch), trace);
  }
  test::fs::create_directory(folder / "watched");
  const Exporter daemon = Exporter::ours(
      folder / "run",
      {"--collector.sqtt", "--collector.sqtt.directory=gpu=" + (folder / "watched").native()});
  const double before = daemon.cpu_seconds();
  test::fs::rename(folder / "new", folder / "watched/new");
  const std::string counted = fmt::format(
      "accelstat_device_executions_total{{device=\"gpu\",engine=\"shader\"}} {}\n", files);
  for (int seconds = 0; daemon.scrape().find(counted) == std::string::npos; ++seconds) {
    if (seconds == 60) throw std::runtime_error{"the traces were not counted"};
    std::this_thread::sleep_for(1s);
  }
  return {daemon.cpu_seconds() - before, daemon.peak_mebibytes()};
}

/// Returns by how many MiB the peak memory grows.
double grow(const char* what, std::size_t count, const std::function<Cost(std::size_t)>& cost_of) {
  const auto best_of_three = [&](std::size_t size) {
    return std::ranges::min({cost_of(size), cost_of(size), cost_of(size)}, {}, &Cost::seconds);
  };
  const Cost small = best_of_three(count);
  const Cost large = best_of_three(10 * count);
  const double ratio = large.seconds / small.seconds;
  fmt::print("{:<18}{:>7}{:>9.1f}{:>9.1f}{:>7.1f}{:>8}{:>8.1f}{:>8.1f}  {}\n", what, count,
             small.seconds * 1e3, large.seconds * 1e3, ratio, kMostGrowth, small.mebibytes,
             large.mebibytes, verdict(ratio <= kMostGrowth));
  return large.mebibytes - small.mebibytes;
}

}  // namespace

void scaling() {
  fmt::print("\nThe daemon's CPU time and peak memory with N, and with ten times N\n");
  fmt::print("{:<18}{:>7}{:>9}{:>9}{:>7}{:>8}{:>8}{:>8}\n", "", "N", "ms", "ms", "ratio", "target",
             "MiB", "MiB");
  grow("DPA threads", 3000, with_threads);
  grow("GPU processes", 500, with_processes);
  const std::string small = simulated::generate_trace({}).bytes;
  grow("trace files", 1000, [&](std::size_t files) { return with_traces(files, small); });
  const double more = grow("waves of a trace", 8000, [](std::size_t waves) {
    return with_traces(1, simulated::generate_trace({9, static_cast<unsigned>(waves), 800}).bytes);
  });
  fmt::print("The decoder's memory grows by {:.1f} MiB; flat is under 1  {}\n", more,
             verdict(more < 1));
}

}  // namespace accelstat::bench
