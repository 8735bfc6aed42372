// rocprofiler-sdk 1.0.0, with a CPU and three GPUs at 0000:03:00.0 and on.
//   $STAND_IN_TRACES/K.att   the trace of kernel K
//   $STAND_IN_VERSION        another version to claim
//   $STAND_IN_SHADER_DATA    "flags" or "struct": that callback's two later shapes
//   $STAND_IN_FULL_GPU       another job has filled the third GPU, and HIP does not show it

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>

#include "tests/stand_ins/runtime.hpp"

namespace {

using stand_in::Struct;

constexpr int kLocked = 16;
constexpr int kBadArgument = 19;
constexpr std::uint64_t kFirstGpuAgent = 7001;

struct Correlation {
  std::uint64_t internal;
  std::uint64_t external;
};
using OnRecord = void(Struct<64>, std::uint64_t*, void*);
using OnDispatch = int(std::uint64_t, std::uint64_t, Correlation, std::uint64_t, std::uint64_t,
                       void*, std::uint64_t*);
using OnShader = void(std::uint64_t, std::int64_t, void*, std::size_t, std::uint64_t);
using OnShaderWithFlags = void(std::uint64_t, std::int64_t, void*, std::size_t, int, std::uint64_t);
using OnShaderStruct = void(Struct<96>, std::uint64_t);

struct Sdk {
  bool is_initializing = false;
  std::uint64_t contexts = 0;
  std::array<std::atomic<bool>, 8> is_started{};
  std::uint64_t counting = 0;
  std::uint64_t tracing = 0;
  std::uint64_t naming = 0;
  OnRecord* on_record = nullptr;
  OnRecord* on_symbol = nullptr;
  OnDispatch* on_dispatch = nullptr;
  void* on_shader = nullptr;
  std::atomic<bool> has_launched = false;
  std::atomic<bool> has_barrier = false;
  std::atomic<bool> has_stopped_tracing = false;
  const Struct<32>* tool = nullptr;
};
Sdk sdk;  // NOLINT(*-avoid-non-const-global-variables)

std::uint32_t version() {
  const char* text = std::getenv("STAND_IN_VERSION");
  return text != nullptr ? std::stoul(text) : 10000;
}

bool is_full(std::uint64_t agent) {
  return agent == kFirstGpuAgent + 2 && std::getenv("STAND_IN_FULL_GPU") != nullptr;
}

int switch_context(std::uint64_t context, bool on) {
  if (context == 0 || context > sdk.contexts) return kBadArgument;
  if (context == sdk.tracing) {
    // The start arms a barrier behind the kernels in flight, which a busy program always has. The
    // SDK never counts those off, so the barrier never opens (hsa/hsa_barrier.cpp).
    if (on && sdk.has_launched) sdk.has_barrier = true;
    if (!on) sdk.has_stopped_tracing = true;
  }
  sdk.is_started.at(context) = on;
  return 0;
}

void deliver_trace(const stand_in::Work& work, std::uint64_t data) {
  std::ifstream file{stand_in::variable("STAND_IN_TRACES") + "/" + std::to_string(work.kernel) +
                     ".att"};
  std::string bytes{std::istreambuf_iterator<char>{file}, {}};
  const std::uint64_t agent = kFirstGpuAgent + work.gpu;
  const std::string shape = stand_in::variable("STAND_IN_SHADER_DATA");
  if (shape == "struct") {
    Struct<96> piece;
    piece.put(0, sizeof piece).put(8, bytes.data()).put(16, bytes.size()).put(48, agent).put(56, 1);
    reinterpret_cast<OnShaderStruct*>(sdk.on_shader)(piece, data);
  } else if (shape == "flags") {
    reinterpret_cast<OnShaderWithFlags*>(sdk.on_shader)(agent, 0, bytes.data(), bytes.size(), 1,
                                                        data);
  } else {
    reinterpret_cast<OnShader*>(sdk.on_shader)(agent, 0, bytes.data(), bytes.size(), data);
  }
  bytes.assign(bytes.size(), '?');  // it was only lent
}

/// Each kernel is 10 workgroups, the last not full, of 4 waves.
void complete(const stand_in::Work& work, std::uint64_t dispatch, std::uint64_t thread) {
  Struct<160> payload;
  payload.put(8, 5000UL).put(16, 5000 + work.nanoseconds).put(32, kFirstGpuAgent + work.gpu);
  payload.put(48, work.kernel).put(56, dispatch);
  payload.put(72, std::array{256U, 1U, 1U}).put(84, std::array{2500U, 1U, 1U});
  Struct<64> record;
  record.put(8, thread).put(40, 12).put(44, 2).put(56, static_cast<void*>(&payload));
  std::uint64_t data = 0;
  sdk.on_record(record, &data, nullptr);
}

/// As a code object is loaded, all of its kernels are registered, whether they run or not.
void register_symbols() {
  std::uint64_t kernel = 0;
  for (const std::string& symbol : stand_in::kernel_names()) {
    std::string name = symbol + ".kd";
    Struct<88> payload;
    payload.put(0, sizeof payload).put(8, ++kernel).put(16, 1UL).put(24, name.c_str());
    Struct<64> record;
    record.put(40, 10).put(44, 2).put(48, 1).put(56, static_cast<void*>(&payload));
    std::uint64_t data = 0;
    sdk.on_symbol(record, &data, nullptr);
    name.assign(name.size(), '?');  // it was only lent
  }
}

}  // namespace

STAND_IN_EXPORT int rocprofiler_get_timestamp(std::uint64_t* time) {
  *time = stand_in::vendors_time();
  return 0;
}

STAND_IN_EXPORT int rocprofiler_create_context(std::uint64_t* context) {
  if (!sdk.is_initializing) return kLocked;
  *context = ++sdk.contexts;
  return 0;
}

STAND_IN_EXPORT int rocprofiler_start_context(std::uint64_t context) {
  return switch_context(context, true);
}
STAND_IN_EXPORT int rocprofiler_stop_context(std::uint64_t context) {
  return switch_context(context, false);
}

STAND_IN_EXPORT int rocprofiler_query_available_agents(
    int kind, int (*take)(int, const void**, std::size_t, void*), std::size_t size, void* user) {
  if (kind != 1 || size > 312) return kBadArgument;
  std::array<Struct<312>, 4> agents;
  std::array<const void*, 4> pointers{};
  for (std::uint32_t index = 0; index < agents.size(); ++index) {
    agents.at(index).put(8, kFirstGpuAgent + index - 1).put(16, index == 0 ? 1 : 2);
    agents.at(index).put(64, 64).put(100, 90402).put(108, (index + 2) << 8U);
    // Its size, and whether HSA and HIP show it.
    agents.at(index).put(0, 312UL).put(292, is_full(kFirstGpuAgent + index - 1) ? 1 : 3);
    pointers.at(index) = &agents.at(index);
  }
  return take(kind, pointers.data(), pointers.size(), user);
}

STAND_IN_EXPORT int rocprofiler_configure_callback_tracing_service(std::uint64_t context, int kind,
                                                                   const std::int32_t* operations,
                                                                   std::size_t count,
                                                                   OnRecord* on_record,
                                                                   void* /*user*/) {
  if (!sdk.is_initializing) return kLocked;
  // Of code objects, or of dispatches.
  if ((kind != 10 && kind != 12) || count != 1 || *operations != 2) return kBadArgument;
  (kind == 10 ? sdk.naming : sdk.counting) = context;
  (kind == 10 ? sdk.on_symbol : sdk.on_record) = on_record;
  return 0;
}

STAND_IN_EXPORT int rocprofiler_configure_dispatch_thread_trace_service(
    std::uint64_t context, std::uint64_t agent, const Struct<24>* parameters, std::size_t count,
    OnDispatch* on_dispatch, void* on_shader, void* /*user*/) {
  if (!sdk.is_initializing) return kLocked;
  if (version() >= 10500) std::abort();  // another shape of callback would do the same, later
  for (std::size_t index = 0; index < count; ++index) {
    const bool is_size = parameters[index].get<int>(0) == 2;
    if (is_size && parameters[index].get<std::uint64_t>(8) < (1U << 20U)) return kBadArgument;
  }
  if (agent < kFirstGpuAgent) return kBadArgument;
  if (is_full(agent)) std::_Exit(1);  // as it does when it cannot have its buffer
  sdk.tracing = context;
  sdk.on_dispatch = on_dispatch;
  sdk.on_shader = on_shader;
  return 0;
}

void stand_in_start() {
  const char* path = std::getenv("ROCP_TOOL_LIBRARIES");
  if (path == nullptr) return;
  void* library = ::dlopen(path, RTLD_NOW);
  if (library == nullptr) std::abort();
  using Configure = const Struct<32>*(std::uint32_t, const char*, std::uint32_t, Struct<24>*);
  Struct<24> client;
  sdk.tool = reinterpret_cast<Configure*>(::dlsym(library, "rocprofiler_configure"))(version(), "",
                                                                                     0, &client);
  sdk.is_initializing = true;
  if (sdk.tool->get<int (*)(void*, void*)>(8)(nullptr, sdk.tool->get<void*>(24)) != 0) std::abort();
  sdk.is_initializing = false;
  if (sdk.is_started.at(sdk.naming)) register_symbols();
  std::ignore = std::atexit([] { sdk.tool->get<void (*)(void*)>(16)(sdk.tool->get<void*>(24)); });
}

void stand_in_launch(const stand_in::Work& work) {
  thread_local const std::uint64_t thread = ::gettid();
  static thread_local std::uint64_t last_dispatch = thread << 32U;
  const std::uint64_t dispatch = ++last_dispatch;
  std::uint64_t data = 0;
  const bool is_traced =
      sdk.is_started[sdk.tracing] &&
      sdk.on_dispatch(kFirstGpuAgent + work.gpu, 1, {}, work.kernel, dispatch, nullptr, &data) == 3;
  if (!sdk.has_launched.load(std::memory_order_relaxed)) sdk.has_launched = true;
  while (is_traced && sdk.has_barrier) ::pause();
  const bool is_counted = sdk.is_started[sdk.counting];
  const auto end = [&, launcher = thread] {
    // These two come in either order.
    if (is_traced && dispatch % 2 == 0) deliver_trace(work, data);
    if (is_counted) complete(work, dispatch, launcher);
    if (is_traced && dispatch % 2 == 1) deliver_trace(work, data);
  };
  work.ends_elsewhere ? std::thread{end}.join() : end();
}

int stand_in_state() {
  return (sdk.is_started.at(sdk.counting) ? 1 : 0) + (sdk.is_started.at(sdk.tracing) ? 2 : 0) +
         (sdk.has_stopped_tracing ? 4 : 0);
}
