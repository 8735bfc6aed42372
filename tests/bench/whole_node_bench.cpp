// All that the default daemon costs on a node with a real /proc of many processes.

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <fstream>
#include <thread>

#include "collectors/simulated/tracefs.hpp"
#include "tests/bench/amd_gpus.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/crowd.hpp"
#include "tests/bench/exporter.hpp"
#include "tests/support/scrape.hpp"

namespace accelstat::bench {
namespace {

using namespace std::chrono_literals;

constexpr int kSleepers = 5000;
constexpr int kOpenFiles = 20;
constexpr int kBusyClients = 64;
constexpr int kBirthsPerSecond = 50;
constexpr int kClientDescriptor = 77;

// NOLINTBEGIN(concurrency-mt-unsafe): this program has one thread
/// The baseline, with nothing but the C library.
void search_all_descriptors() {
  DIR* processes = ::opendir("/proc");
  if (processes == nullptr) throw std::runtime_error{"cannot list /proc"};
  std::array<char, 300> text{};
  while (const dirent* process = ::readdir(processes)) {
    std::ignore = std::snprintf(text.data(), text.size(), "/proc/%s/fd", &process->d_name[0]);
    DIR* links = std::isdigit(process->d_name[0]) != 0 ? ::opendir(text.data()) : nullptr;
    if (links == nullptr) continue;
    while (const dirent* link = ::readdir(links))
      std::ignore = ::readlinkat(::dirfd(links), &link->d_name[0], text.data(), text.size());
    ::closedir(links);
  }
  ::closedir(processes);
}

double best_search() {
  std::array<double, 5> rounds{};
  for (double& seconds : rounds) seconds = cpu_seconds(search_all_descriptors);
  return std::ranges::min(rounds);
}

Exporter start_default_daemon(const simulated::Machine& machine) {
  ::setenv("LD_PRELOAD", (test::binary_dir() / "stand_ins/libdrm_clients.so").c_str(), 1);
  ::setenv("STAND_IN_CLIENTS", (machine.root() / "clients").c_str(), 1);
  struct Unset {
    ~Unset() { ::unsetenv("LD_PRELOAD"); }
  } const unset;
  return Exporter::by_default(machine.root() / "run",
                              {"--path.sysfs=" + machine.host().sysfs.native(),
                               "--path.rootfs=" + machine.root().native()});
}
// NOLINTEND(concurrency-mt-unsafe)

void add_job_events(const simulated::Machine& machine) {
  simulated::Tracefs tracefs{machine.root()};
  int id = 9000;
  for (const char* event : {"drm_sched_job", "drm_run_job", "drm_sched_process_job"}) {
    tracefs.add_event("gpu_scheduler",
                      simulated::Tracefs::format_text(
                          event, ++id, {{"void * fence", 8}, {"__data_loc char[] name", 4}}));
  }
}

/// An exporter's CPU seconds in each of so many seconds. `act` is called as each begins.
double cost_of_a_second(
    const Exporter& exporter, int seconds, const std::function<void(int)>& act = [](int) {}) {
  const double before = exporter.cpu_seconds();
  const Time began = Clock::now();
  for (int second = 0; second < seconds; ++second) {
    act(second);
    std::this_thread::sleep_until(began + ((second + 1) * 1s));
  }
  return (exporter.cpu_seconds() - before) / seconds_of(Clock::now() - began);
}

void print_row(const char* name, double ours, double search, int target) {
  fmt::print("{:<46}{:>8.2f}{:>9.0f}{:>9}{:>8}  {}\n", name, ours * 1e3, search * 1e3,
             fmt::format("1/{:.0f}", search / ours), fmt::format("1/{}", target),
             verdict(ours * target <= search));
  std::ignore = std::fflush(stdout);
}

void compare_a_minute(const Exporter& daemon) {
  const auto program = test::find_program("prometheus-node-exporter");
  if (program.empty()) {
    fmt::print("A minute is skipped: it needs prometheus-node-exporter.\n");
    return;
  }
  const Exporter other = Exporter::node_exporter(program);
  const double before = other.cpu_seconds();
  const double ours = 60 * cost_of_a_second(daemon, 60, [&](int second) {
                        if (second % 15 != 7) return;
                        daemon.scrape(true);
                        other.scrape(true);
                      });
  const double theirs = other.cpu_seconds() - before;
  fmt::print("{:<46}{:>8.0f}{:>9.0f}{:>9.2f}{:>8}  {}\n",
             "a minute with 4 scrapes; node_exporter's", ours * 1e3, theirs * 1e3, ours / theirs, 4,
             verdict(ours <= 4 * theirs));
}

void compare_after_reclaim(const Exporter& daemon, double search) {
  std::ofstream reclaim{"/proc/sys/vm/drop_caches"};
  if (!reclaim) {
    fmt::print("Dropping the cache of /proc is skipped: it needs root.\n");
    return;
  }
  const double ours = cost_of_a_second(daemon, 50, [&](int second) {
    if (second == 0) reclaim << 2 << std::flush;
  });
  print_row("a second of 50, the cache dropped once", ours, search, 50);
}

void compare_when_busy(const Exporter& daemon, const simulated::Machine& machine, double search) {
  const auto node_of = [&](int client) {
    return machine.root() / fmt::format("nodes/dri/renderD{}", 128 + (client % kNodeGpus));
  };
  for (int gpu = 0; gpu < kNodeGpus; ++gpu) test::write_file(node_of(gpu), "");
  const Crowd clients{kBusyClients, kOpenFiles, [&](int client) {
                        ::dup2(::open(node_of(client).c_str(), O_PATH), kClientDescriptor);
                        ::close(kOpenFiles);
                        while (true) std::this_thread::sleep_for(100ms);
                      }};
  int rounds = 0;
  std::optional<Crowd> short_lived;
  const auto work = [&] {
    ++rounds;
    for (const pid_t pid : clients.pids()) {
      simulated::put_file(
          machine.root() / fmt::format("clients/{}/fdinfo/{}", pid, kClientDescriptor),
          fmt::format("drm-driver:\tamdgpu\ndrm-client-id:\t{}\ndrm-memory-vram:\t900 KiB\n"
                      "drm-memory-gtt:\t8192 KiB\ndrm-engine-gfx:\t{}000000 ns\n",
                      pid, rounds));
    }
  };
  // So many times a second, the last of the short processes end and the next are born.
  const auto cost_with = [&](int seconds, int generations) {
    return cost_of_a_second(daemon, seconds, [&](int) {
      work();
      for (int generation = 0; generation < generations; ++generation) {
        if (generation > 0) std::this_thread::sleep_for(950ms / generations);
        short_lived.reset();
        short_lived.emplace(kBirthsPerSecond / generations, kOpenFiles, Crowd::sleep);
      }
    });
  };
  cost_with(20, 5);
  print_row("a second, with 64 clients and 50 births", cost_with(20, 5), search, 40);
  print_row("the same, if each lives until a poll", cost_with(20, 1), search, 40);
  if (test::Scrape{daemon.scrape()}.count("accelstat_process_busy_seconds_total") != kBusyClients)
    throw std::runtime_error{"the daemon has not billed every client"};
}

}  // namespace

void whole_node() {
  fmt::print(
      "\nThe default daemon with {} GPUs and {} sleeping processes, beside one search of\n"
      "all descriptors\n{:<46}{:>8}{:>9}{:>9}{:>8}\n",
      kNodeGpus, kSleepers, "", "ms", "beside", "ratio", "target");
  std::ignore = std::fflush(stdout);
  const test::TempDir folder;
  // NOLINTNEXTLINE(misc-const-correctness): add_amd_gpus() changes it
  simulated::Machine machine{folder.path()};
  add_amd_gpus(machine);
  add_job_events(machine);
  const Crowd sleepers{kSleepers, kOpenFiles, Crowd::sleep};
  const double search = best_search();

  const Exporter daemon = start_default_daemon(machine);
  cost_of_a_second(daemon, 5);
  if (test::Scrape{daemon.scrape()}.sum("accelstat_collector_up") < 4 * kNodeGpus)
    throw std::runtime_error{"some of the daemon's collectors do not run"};
  print_row("a second, steady", cost_of_a_second(daemon, 25), search, 100);
  compare_a_minute(daemon);
  compare_after_reclaim(daemon, search);
  compare_when_busy(daemon, machine, search);
}

}  // namespace accelstat::bench
