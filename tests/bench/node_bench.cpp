#include <fmt/core.h>

#include <cstdlib>
#include <thread>

#include "tests/bench/amd_gpus.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/exporter.hpp"
#include "tests/support/kfd_folders.hpp"

namespace accelstat::bench {
namespace {

using namespace std::chrono_literals;

constexpr int kNodeProcesses = 200;
constexpr int kNodePolls = 8;

/// Each process is in a unit of its own, and holds and uses one GPU.
struct BusyNode {
  BusyNode() {
    for (int pid = 100; pid < 100 + kNodeProcesses; ++pid)
      machine.spawn(pid, "train", fmt::format("/system.slice/job-{}.service", pid));
  }

  /// A daemon's CPU time for a poll, in milliseconds, and its peak memory.
  [[nodiscard]] std::pair<double, double> measure(std::vector<std::string> flags) const {
    const Host host = machine.host();
    flags.insert(flags.end(),
                 {"--path.procfs=" + host.procfs.native(), "--path.sysfs=" + host.sysfs.native(),
                  "--path.rootfs=" + host.rootfs.native()});
    const Exporter daemon = Exporter::ours(folder / "run", flags);
    const auto run = [&](int seconds) {
      for (const Time began = Clock::now(); Clock::now() < began + (seconds * 1s);) {
        const Time next = Clock::now() + 1s;
        work();
        std::this_thread::sleep_until(next);
      }
    };
    run(4);
    const double before = daemon.cpu_seconds();
    run(kNodePolls);
    const double seconds = daemon.cpu_seconds() - before;
    daemon.scrape(true);
    return {seconds / kNodePolls * 1e3, daemon.peak_mebibytes()};
  }

  void compare(const char* name, const std::vector<std::string>& flags) const {
    std::vector<std::string> without = flags;
    without.insert(without.end(),
                   {"--no-collector.memory", "--no-collector.energy", "--no-collector.vitals"});
    const double bare = std::min(measure(without).first, measure(without).first);
    const auto [full, mebibytes] = std::min(measure(flags), measure(flags));
    fmt::print("{:<22}{:>9.1f}{:>9.1f}{:>7.2f}{:>8}{:>7.1f}{:>8}  {}\n", name, full, bare,
               full / bare, 1.5, mebibytes, 32, verdict(full <= 1.5 * bare && mebibytes < 32));
  }

  test::TempDir folder;
  simulated::Machine machine{folder / "machine"};
  std::function<void()> work = [] {};
};

void open_client(BusyNode& node, int pid, const std::string& more) {
  node.machine.open(
      pid, 5, fmt::format("/dev/dri/renderD{}", 128 + (pid % kNodeGpus)),
      fmt::format("drm-driver:\tamdgpu\ndrm-client-id:\t{}\ndrm-memory-vram:\t900 KiB\n"
                  "drm-memory-gtt:\t8192 KiB\ndrm-memory-cpu:\t0 KiB\n{}",
                  pid, more));
}

void graphics_node() {
  BusyNode node;
  add_amd_gpus(node.machine);
  node.work = [&node, time = 0]() mutable {
    ++time;
    for (int pid = 100; pid < 100 + kNodeProcesses; ++pid)
      open_client(node, pid, fmt::format("drm-engine-gfx:\t{}000000 ns\n", time));
  };
  node.compare("AMD, graphics", {"--collector.fdinfo", "--collector.kfd"});
}

void rocm_node() {
  BusyNode node;
  add_amd_gpus(node.machine);
  test::KfdFolders kfd{node.machine.host().sysfs};
  for (int pid = 100; pid < 100 + kNodeProcesses; ++pid) {
    const int id = 500 + (pid % kNodeGpus);
    open_client(node, pid, "");
    kfd.add_queue(pid, id);
    kfd.occupy(pid, id, 10);
    test::write_file(kfd.of(pid) / fmt::format("vram_{}", id), "1000000\n");
  }
  node.compare("AMD, ROCm", {"--collector.fdinfo", "--collector.kfd"});
}

void nvidia_node() {
  const BusyNode node;
  const auto nvml = node.folder / "nvml";
  test::write_file(nvml / "gpus", std::to_string(kNodeGpus));
  test::write_file(nvml / "gpm", "");
  for (int pid = 100; pid < 100 + kNodeProcesses; ++pid) {
    test::append_file(nvml / "holders", fmt::format("{} C {} -1 1000000\n", pid % kNodeGpus, pid));
    test::append_file(nvml / "work",
                      fmt::format("{} {} 0 0 {} 1 25\n", pid % kNodeGpus, pid, INT64_MAX));
  }
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs yet
  ::setenv("STAND_IN_NVML", nvml.c_str(), 1);
  ::setenv("LD_LIBRARY_PATH", (test::binary_dir() / "stand_ins/gpu").c_str(), 1);
  node.compare("NVIDIA, with stand-in", {"--collector.cuda"});
  ::unsetenv("LD_LIBRARY_PATH");
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace

void node_poll() {
  fmt::print("\nA poll of {} GPUs with {} processes, beside one with no memory or sensors\n",
             kNodeGpus, kNodeProcesses);
  fmt::print("{:<22}{:>9}{:>9}{:>7}{:>8}{:>7}{:>8}\n", "", "ms", "without", "ratio", "target",
             "MiB", "target");
  graphics_node();
  rocm_node();
  nvidia_node();
}

}  // namespace accelstat::bench
