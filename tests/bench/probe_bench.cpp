#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "common/base/child_process.hpp"
#include "tests/bench/bench.hpp"
#include "tests/stand_ins/runtime.hpp"
#include "tests/support/files.hpp"
#include "tests/support/must.hpp"

namespace accelstat::bench {
namespace {

constexpr int kCallsInThread = 100'000;

/// Nanoseconds a call, of all the process's threads, while two of them make the calls.
template <class Call>
double cost_in_two_threads(const Call& call) {
  const auto loop = [&] {
    for (int index = 0; index < kCallsInThread; ++index) call(index);
  };
  double best = 1e9;
  for (int round = 0; round < 3; ++round) {
    best = std::min(best, cpu_seconds(
                              [&] {
                                const std::jthread other{loop};
                                loop();
                              },
                              CLOCK_PROCESS_CPUTIME_ID));
  }
  return best * 1e9 / (2 * kCallsInThread);
}

void* load_stand_in(const std::string& name) {
  void* library = ::dlopen((test::binary_dir() / "stand_ins/gpu" / name).c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error{::dlerror()};
  return library;
}

template <class Function>
Function* symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(library, name));
}

double launch_cost(void* runtime) {
  auto* launch = symbol<decltype(stand_in_launch)>(runtime, "stand_in_launch");
  return cost_in_two_threads([&](int index) { launch({0, 1 + (index % 64UL), 1000, 1, false}); });
}

double cost_with_probe(void* runtime, const char* variable, const char* probe) {
  ::setenv(variable, (test::binary_dir() / probe).c_str(), 1);
  symbol<void()>(runtime, "stand_in_start")();
  return launch_cost(runtime);
}

/// CUPTI's own work of writing records, for a tool that throws them away.
double cost_of_records(void* cuda, void* cupti) {
  using OnRequest = void(std::uint8_t**, std::size_t*, std::size_t*);
  using OnComplete = void(void*, std::uint32_t, std::uint8_t*, std::size_t, std::size_t);
  // NOLINTBEGIN(*-no-malloc,*-owning-memory)
  symbol<int(OnRequest*, OnComplete*)>(cupti, "cuptiActivityRegisterCallbacks")(
      [](std::uint8_t** buffer, std::size_t* size, std::size_t* most) {
        *most = 1024;
        *size = *most * 256;
        *buffer = static_cast<std::uint8_t*>(std::malloc(*size));
      },
      [](void*, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t) {
        std::free(buffer);
      });
  // NOLINTEND(*-no-malloc,*-owning-memory)
  symbol<int(std::uint32_t)>(cupti, "cuptiActivityEnable")(10);
  symbol<int(std::uint32_t, std::uint8_t)>(cupti, "cuptiActivityEnableRuntimeApi")(211, 1);
  return launch_cost(cuda);
}

double clock_cost() {
  return cost_in_two_threads([](int) {
    timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC, &time);
  });
}

using Measure = std::function<double()>;

/// A probe cannot be unloaded, so each measurement gets a process of its own.
double in_child(const Measure& measure) {
  const auto answer = [&](ChildProcess::Child& child) -> Result<void> {
    child.send(bytes_of(measure()));
    return {};
  };
  double cost = 0;
  const auto take = [&](Bytes message) { cost = load<double>(message.data()); };
  test::must(ChildProcess::run(answer, sizeof cost, take, std::chrono::minutes{1}).result);
  return cost;
}

/// Prints the median round. The three take turns, so that a noisy neighbour slows them all.
void compare(const std::string& name, double target, const Measure& with_probe,
             const Measure& without) {
  struct Round {
    double cost, clock;
  };
  std::array<Round, 41> rounds{};
  for (Round& round : rounds) round = {in_child(with_probe) - in_child(without), clock_cost()};
  std::ranges::sort(rounds, {}, [](const Round& round) { return round.cost / round.clock; });
  const auto [cost, clock] = rounds[rounds.size() / 2];
  fmt::print("{}: {:.1f} ns a dispatch, {:.2f} times a clock_gettime of {:.1f} ns (target {})\n",
             name, cost, cost / clock, clock, target);
}

}  // namespace

void probe_dispatch() {
  ::setenv("ACCELSTAT_PROBE_SOCKET", "/dev/null", 1);
  const test::TempDir folder;
  for (int kernel = 1; kernel <= 64; ++kernel)
    test::append_file(folder / "names",
                      fmt::format("_ZN2at6native11elementwiseILi{}EEEvi\n", kernel));
  ::setenv("STAND_IN_NAMES", (folder / "names").c_str(), 1);

  void* rocm = load_stand_in("librocprofiler-sdk.so.1");
  void* cuda = load_stand_in("libcuda.so.1");
  void* cupti = load_stand_in("libcupti.so.13");
  for (const bool has_names : {false, true}) {
    ::setenv("ACCELSTAT_PROBE_NAMES", has_names ? "1" : "0", 1);
    const std::string probe = has_names ? "probe with names" : "probe";
    const double target = has_names ? 2.5 : 2;
    compare(
        "ROCm " + probe, target,
        [&] { return cost_with_probe(rocm, "ROCP_TOOL_LIBRARIES", "libaccelstat-rocm.so"); },
        [&] { return launch_cost(rocm); });
    compare(
        "CUDA " + probe, target,
        [&] { return cost_with_probe(cuda, "CUDA_INJECTION64_PATH", "libaccelstat-cuda.so"); },
        [&] { return cost_of_records(cuda, cupti); });
  }
}

}  // namespace accelstat::bench
