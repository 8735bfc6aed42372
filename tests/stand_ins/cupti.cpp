// CUPTI's activity API, as of the CUDA release CUPTI_RELEASE, such as 12040.
// With $STAND_IN_NSIGHT it refuses, as it does under Nsight.

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <list>
#include <mutex>

#include "tests/stand_ins/cuda_hooks.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int cuDriverGetVersion(int* version);

namespace {

constexpr int kNoMoreRecords = 12;
constexpr int kNotInitialized = 15;
constexpr int kMultipleSubscribers = 39;
constexpr std::uint32_t kDriver = 4;
constexpr std::uint32_t kRuntime = 5;
constexpr std::uint32_t kKernel = 10;
constexpr std::uint32_t kPoolLimit = 2;
constexpr std::uint64_t kKernelsInDeviceBuffer = 100'000;
constexpr std::uint64_t kDeviceBufferBytes = 3'200'000;
using CallRecord = stand_in::Struct<40>;
using KernelRecord = stand_in::Struct<216>;

using OnRequest = void(std::uint8_t**, std::size_t*, std::size_t*);
using OnComplete = void(void*, std::uint32_t, std::uint8_t*, std::size_t, std::size_t);

struct Buffer {
  std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  std::size_t used = 0;
  std::size_t records_left = 0;
};

/// A thread's calls and its kernels come in different buffers, so in no set order.
struct alignas(64) Buffers {
  std::mutex mutex;
  Buffer kernels;
  Buffer calls;
};

struct Cupti {
  std::atomic<OnRequest*> on_request;
  std::atomic<OnComplete*> on_complete;
  std::atomic<bool> has_system_ids;
  std::array<std::atomic<bool>, 64> kinds;
  std::array<std::atomic<bool>, 1024> driver_calls;
  std::array<std::atomic<bool>, 1024> runtime_calls;
  std::atomic<std::uint32_t> correlations;
  std::atomic<std::uint64_t> pool_limit = 250;
  /// The device buffers of a graph's kernels are never used again (parca-dev/parcagpu, issue 23).
  std::atomic<std::uint64_t> graph_kernels;
  std::mutex mutex;
  std::list<Buffers>* buffers = new std::list<Buffers>;  // tools flush as the program exits
};
Cupti cupti;  // NOLINT(*-avoid-non-const-global-variables,cert-err58-cpp)

Buffers& own_buffers() {
  thread_local Buffers& own = []() -> Buffers& {
    const std::lock_guard lock{cupti.mutex};
    return cupti.buffers->emplace_back();
  }();
  return own;
}

void hand_over(Buffer& buffer) {
  if (buffer.bytes != nullptr)
    cupti.on_complete.load()(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
  buffer = {};
}

template <class Record>
void append(Buffer& buffer, const Record& record) {
  if (buffer.used + sizeof record > buffer.size || buffer.records_left == 0) {
    hand_over(buffer);
    cupti.on_request.load()(&buffer.bytes, &buffer.size, &buffer.records_left);
    if (buffer.records_left == 0) buffer.records_left = SIZE_MAX;
  }
  std::memcpy(buffer.bytes + buffer.used, &record, sizeof record);
  buffer.used += sizeof record;
  --buffer.records_left;
}

CallRecord call_record(std::uint32_t kind, std::uint32_t function) {
  thread_local const std::uint32_t system_id = ::gettid();
  // Taken in runs, so that the benchmark does not time this counter.
  thread_local std::uint32_t next = 0;
  if (next % 64 == 0) next = cupti.correlations += 64;
  const std::uint32_t thread = cupti.has_system_ids ? system_id : ::pthread_self();
  return CallRecord{}.put(0, kind).put(4, function).put(28, thread).put(32, next++);
}

void on_driver_call(std::uint32_t function) {
  if (!cupti.kinds[kDriver] && !cupti.driver_calls.at(function)) return;
  const std::lock_guard lock{own_buffers().mutex};
  append(own_buffers().calls, call_record(kDriver, function));
}

void on_launch(const stand_in::Work& work) {
  const std::uint32_t function =
      work.graph_size > 1 ? 311 : 211;  // cudaGraphLaunch, cudaLaunchKernel
  const CallRecord call = call_record(kRuntime, function);
  Buffers& own = own_buffers();
  const std::lock_guard lock{own.mutex};
  if (cupti.kinds[kRuntime] || cupti.runtime_calls.at(function)) append(own.calls, call);
  for (std::uint32_t node = 0; node < work.graph_size && cupti.kinds[kKernel]; ++node) {
    if (work.graph_size > 1) ++cupti.graph_kernels;
    KernelRecord kernel;
    if (cupti.graph_kernels <= cupti.pool_limit * kKernelsInDeviceBuffer)
      kernel.put(16, 5000UL).put(24, 5000 + work.nanoseconds);
    kernel.put(0, kKernel).put(40, work.gpu);
    if (const auto& names = stand_in::kernel_names(); work.kernel - 1 < names.size())
      kernel.put(104, names[work.kernel - 1].c_str());
    append(own.kernels, kernel.put(92, call.get<std::uint32_t>(32)));
  }
}

int state() { return (cupti.kinds[kKernel] ? 1 : 0) + (cupti.kinds[kRuntime] ? 2 : 0); }

std::uint64_t device_bytes() {
  return std::min(3 + (cupti.graph_kernels / kKernelsInDeviceBuffer), cupti.pool_limit.load()) *
         kDeviceBufferBytes;
}

const stand_in::CudaHooks hooks{on_driver_call, on_launch, state, device_bytes};

int set(std::atomic<bool>& flag, bool on) {
  // Under an older driver, CUPTI 13.2 overflows the stack in its first call.
  static const int driver = [](int version) { return cuDriverGetVersion(&version), version; }(0);
  if (driver / 1000 < CUPTI_RELEASE / 1000) std::abort();
  if (std::getenv("STAND_IN_NSIGHT") != nullptr) return kMultipleSubscribers;
  flag = on;
  stand_in_hook(&hooks);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
STAND_IN_EXPORT int cuptiActivityRegisterCallbacks(OnRequest* on_request, OnComplete* on_complete) {
  cupti.on_request = on_request;
  cupti.on_complete = on_complete;
  return 0;
}

STAND_IN_EXPORT int cuptiGetVersion(std::uint32_t* version) {
  // By cupti_version.h: 22 in CUDA 12.4, 26 in 12.8, and 130000 in 13.0.
  *version = CUPTI_RELEASE < 13000 ? 18 + (CUPTI_RELEASE % 1000 / 10) : CUPTI_RELEASE * 10;
  return 0;
}

STAND_IN_EXPORT int cuptiGetTimestamp(std::uint64_t* time) {
  *time = stand_in::vendors_time();
  return 0;
}

STAND_IN_EXPORT int cuptiSetThreadIdType(std::uint32_t type) {
  return set(cupti.has_system_ids, type == 1);
}
STAND_IN_EXPORT int cuptiActivityEnable(std::uint32_t kind) {
  return set(cupti.kinds.at(kind), true);
}
STAND_IN_EXPORT int cuptiActivityDisable(std::uint32_t kind) {
  return set(cupti.kinds.at(kind), false);
}

STAND_IN_EXPORT int cuptiActivitySetAttribute(std::uint32_t attribute, const std::size_t* size,
                                              const void* value) {
  if (attribute != kPoolLimit || *size != sizeof(std::size_t)) return 1;
  cupti.pool_limit = *static_cast<const std::size_t*>(value);
  return 0;
}

#if CUPTI_RELEASE > 12040
STAND_IN_EXPORT int cuptiActivityEnableDriverApi(std::uint32_t function, std::uint8_t on) {
  return set(cupti.driver_calls.at(function), on != 0);
}

STAND_IN_EXPORT int cuptiActivityEnableRuntimeApi(std::uint32_t function, std::uint8_t on) {
  return set(cupti.runtime_calls.at(function), on != 0);
}
#endif

STAND_IN_EXPORT int cuptiActivityFlushAll(std::uint32_t /*flags*/) {
  if (cupti.on_complete == nullptr) return kNotInitialized;
  const std::lock_guard all{cupti.mutex};
  for (Buffers& buffers : *cupti.buffers) {
    const std::lock_guard lock{buffers.mutex};
    hand_over(buffers.kernels);
    hand_over(buffers.calls);
  }
  return 0;
}

STAND_IN_EXPORT int cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used,
                                               std::uint8_t** record) {
  std::uint8_t* next = buffer;
  if (*record != nullptr)
    next = *record + (**record == kKernel ? sizeof(KernelRecord) : sizeof(CallRecord));
  if (next >= buffer + used) return kNoMoreRecords;
  *record = next;
  return 0;
}

STAND_IN_EXPORT int cuptiActivityGetNumDroppedRecords(void* /*context*/, std::uint32_t /*stream*/,
                                                      std::size_t* count) {
  *count = 0;
  return 0;
}
// NOLINTEND(readability-identifier-naming)
