// libcuda. As with CUDA_VISIBLE_DEVICES=1,0, its GPU 0 is at 0000:1B:00.0 and its GPU 1 at
// 0000:1A:00.0. $STAND_IN_VERSION is another version than 13000 to claim.

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tests/stand_ins/cuda_hooks.hpp"

namespace {

constexpr int kInvalidDevice = 101;
const stand_in::CudaHooks* cupti;  // NOLINT(*-avoid-non-const-global-variables)

constexpr int kNoContext = 201;
constexpr int kNotReady = 600;
constexpr int kForbiddenInCapture = 900;
constexpr int kRelaxed = 2;

struct Event {
  std::uint64_t time_ns = 0;  ///< on the one stream, whose clock only work moves
  int queries = 0;            ///< the GPU reaches it by the second
};

// NOLINTBEGIN(*-avoid-non-const-global-variables)
std::atomic<std::uint64_t> stream_time_ns;
std::atomic<int> live_events;
std::atomic<int> capture;  ///< 1 while the stream is captured, 2 once a call has broken that
// GCC 12's LeakSanitizer can crash on a thread's storage that is allocated on demand.
[[gnu::tls_model("initial-exec")]] thread_local int capture_mode;
[[gnu::tls_model("initial-exec")]] thread_local void* context;
// NOLINTEND(*-avoid-non-const-global-variables)

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
STAND_IN_EXPORT int cuDriverGetVersion(int* version) {
  if (cupti != nullptr) cupti->on_driver_call(2);
  const std::string given = stand_in::variable("STAND_IN_VERSION");
  *version = given.empty() ? 13000 : std::stoi(given);
  return 0;
}

STAND_IN_EXPORT int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return ordinal < 2 ? 0 : kInvalidDevice;
}

STAND_IN_EXPORT int cuDeviceGetPCIBusId(char* text, int size, int device) {
  return std::snprintf(text, size, "0000:%02X:00.0", 0x1B - device) < size ? 0 : 1;
}

STAND_IN_EXPORT int cuCtxGetCurrent(void** current) {
  *current = context;
  return 0;
}

STAND_IN_EXPORT int cuCtxPushCurrent_v2(void* next) {
  context = next;
  return next != nullptr ? 0 : kNoContext;
}

STAND_IN_EXPORT int cuCtxPopCurrent_v2(void** last) {
  *last = std::exchange(context, nullptr);
  return 0;
}

STAND_IN_EXPORT int cuCtxGetDevice(int* device) {
  *device = 1;
  return context != nullptr ? 0 : kNoContext;
}

STAND_IN_EXPORT int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  *total = 8192;
  *free = 4096;
  return context != nullptr ? 0 : kNoContext;
}

STAND_IN_EXPORT int cuStreamIsCapturing(void* /*stream*/, int* status) {
  *status = capture;
  return context != nullptr ? 0 : kNoContext;
}

STAND_IN_EXPORT int cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, capture_mode);
  return 0;
}

// NOLINTBEGIN(*-owning-memory)
STAND_IN_EXPORT int cuEventCreate(Event** event, unsigned /*flags*/) {
  if (context == nullptr) return kNoContext;
  *event = new Event;
  ++live_events;
  return 0;
}

STAND_IN_EXPORT int cuEventDestroy_v2(Event* event) {
  delete event;
  --live_events;
  return 0;
}
// NOLINTEND(*-owning-memory)

STAND_IN_EXPORT int cuEventRecord(Event* event, void* /*stream*/) {
  *event = {stream_time_ns};
  return 0;
}

STAND_IN_EXPORT int cuEventQuery(Event* event) {
  if (capture != 0 && capture_mode != kRelaxed) {
    capture = 2;
    return kForbiddenInCapture;
  }
  return ++event->queries >= 2 ? 0 : kNotReady;
}

STAND_IN_EXPORT int cuEventElapsedTime(float* milliseconds, const Event* begin, const Event* end) {
  *milliseconds = static_cast<float>(end->time_ns - begin->time_ns) / 1e6F;
  return end->queries >= 2 ? 0 : kNotReady;
}
// NOLINTEND(readability-identifier-naming)

void stand_in_hook(const stand_in::CudaHooks* hooks) { cupti = hooks; }

void stand_in_start() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr ? ::dlopen(path, RTLD_NOW) : nullptr;
  if (library != nullptr) reinterpret_cast<int (*)()>(::dlsym(library, "InitializeInjection"))();
}

void stand_in_launch(const stand_in::Work& work) {
  if (cupti != nullptr) cupti->on_launch(work);
}

int stand_in_state() { return cupti != nullptr ? cupti->state() : 0; }
std::uint64_t stand_in_tool_bytes() { return cupti != nullptr ? cupti->device_bytes() : 0; }

/// Gives the thread a context, and queues work.
STAND_IN_EXPORT void stand_in_queue(std::uint64_t nanoseconds) {
  context = static_cast<void*>(&context);
  stream_time_ns += nanoseconds;
}

/// Begins or ends a capture. Returns what it was before.
STAND_IN_EXPORT int stand_in_capture(int on) { return capture.exchange(on); }
STAND_IN_EXPORT int stand_in_live_events() { return live_events; }
