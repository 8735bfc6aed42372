#include "collectors/drm/fdinfo/collector.hpp"
#include "collectors/simulated/machine.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/crowd.hpp"
#include "tests/support/files.hpp"
#include "tests/support/must.hpp"
#include "tests/support/recording.hpp"

namespace accelstat::bench {
namespace {

using namespace std::chrono_literals;

constexpr int kProcesses = 5000;
constexpr int kDescriptors = 10;
constexpr int kClients = 20;
constexpr int kPolls = 50;

/// The first poll is a full scan. The others are a simulated second apart, and their mean counts.
void measure(const std::string& name, const host::Gpu& gpu, const std::filesystem::path& procfs,
             const std::function<void(int)>& work) {
  Race best;
  for (int round = 0; round < 3; ++round) {
    test::Recording recording;
    const auto proc = std::make_shared<host::Proc>(procfs, "/");
    recording.state.processes.look_in(proc);
    const auto collector =
        fdinfo::make_offer({}, {gpu, proc, std::make_shared<host::DescriptorScan>(proc),
                                std::make_shared<drm::JobHistory>()})
            .make();
    test::must(collector->start(recording.sink));
    const auto poll = [&] {
      recording.begin_poll();
      test::must(collector->read(recording.sink));
    };
    // Another thread reads /proc.
    constexpr clockid_t kAllThreads = CLOCK_PROCESS_CPUTIME_ID;
    best.baseline = std::min(best.baseline, cpu_seconds(poll, kAllThreads));
    double steady = 0;
    for (int count = 1; count <= kPolls; ++count) {
      work((round * kPolls) + count);
      recording.time += 1s;
      steady += cpu_seconds(poll, kAllThreads) / kPolls;
    }
    best.ours = std::min(best.ours, steady);
  }
  const double ratio = best.baseline / best.ours;
  fmt::print("{:<34}{:>8.2f}{:>9.1f}{:>8}{:>8}  {}\n", name, best.ours * 1e3, best.baseline * 1e3,
             fmt::format("1/{:.1f}", ratio), "1/10", verdict(ratio >= 10));
}

}  // namespace

void fdinfo_poll() {
  fmt::print(
      "\nfdinfo: a steady poll of {} processes with {} descriptors each, beside a full scan\n",
      kProcesses, kDescriptors);
  fmt::print("{:<34}{:>8}{:>9}{:>8}{:>8}\n", "/proc", "poll ms", "scan ms", "ratio", "target");
  const test::TempDir folder;
  simulated::Machine machine{folder.path()};
  machine.plug({});
  const host::Gpu gpu = host::find_gpus(machine.host().sysfs).at(0);
  {
    const Crowd crowd{kProcesses, kDescriptors, Crowd::sleep};
    measure("the real one, with no client", gpu, "/proc", [](int) {});
  }

  for (int pid = 100; pid < 100 + kProcesses; ++pid) {
    machine.spawn(pid, "idle");
    for (int descriptor = 0; descriptor < kDescriptors; ++descriptor) {
      std::filesystem::create_symlink("/dev/null",
                                      folder / fmt::format("proc/{}/fd/{}", pid, descriptor));
    }
  }
  const auto work = [&](int seconds) {
    for (int pid = 100; pid < 100 + kClients; ++pid) {
      machine.open(
          pid, kDescriptors, "/dev/dri/renderD128",
          fmt::format("drm-client-id:\t{}\ndrm-engine-render:\t{} ns\n", pid, seconds * 1000));
    }
  };
  work(0);
  measure(fmt::format("a folder, with {} busy clients", kClients), gpu, machine.host().procfs,
          work);
}

}  // namespace accelstat::bench
