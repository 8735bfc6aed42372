#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "tests/bench/bench.hpp"
#include "tests/stand_ins/runtime.hpp"
#include "tests/support/files.hpp"

namespace accelstat::bench {
namespace {

constexpr int kCallsInThread = 1'000'000;

/// Nanoseconds a call, of all the process's threads, while two of them make the calls.
template <class Call>
double cost_in_two_threads(const Call& call) {
  const auto loop = [&] {
    for (int index = 0; index < kCallsInThread; ++index) call(index);
  };
  double best = 1e9;
  for (int round = 0; round < 9; ++round) {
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

void start_probe(void* runtime, const char* variable, const char* probe) {
  ::setenv(variable, (test::binary_dir() / probe).c_str(), 1);
  symbol<void()>(runtime, "stand_in_start")();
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
  const double cost = launch_cost(cuda);
  symbol<int(std::uint32_t)>(cupti, "cuptiActivityFlushAll")(1);
  return cost;
}

}  // namespace

void probe_dispatch() {
  const double clock = cost_in_two_threads([](int) {
    timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC, &time);
  });
  const auto print = [&](const char* name, double cost) {
    fmt::print(
        "{} probe: {:.1f} ns a dispatch, {:.2f} times a clock_gettime of {:.1f} ns (target 2)\n",
        name, cost, cost / clock, clock);
  };
  ::setenv("ACCELSTAT_PROBE_SOCKET", "/dev/null", 1);

  void* rocm = load_stand_in("librocprofiler-sdk.so.1");
  const double bare = launch_cost(rocm);
  start_probe(rocm, "ROCP_TOOL_LIBRARIES", "libaccelstat-rocm.so");
  print("ROCm", launch_cost(rocm) - bare);

  void* cuda = load_stand_in("libcuda.so.1");
  const double records = cost_of_records(cuda, load_stand_in("libcupti.so.13"));
  start_probe(cuda, "CUDA_INJECTION64_PATH", "libaccelstat-cuda.so");
  print("CUDA", launch_cost(cuda) - records);
}

}  // namespace accelstat::bench
