// libaccelstat-cuda.so, which NVIDIA's driver loads where CUDA_INJECTION64_PATH names it.

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "probes/client/environment.hpp"
#include "probes/client/launches.hpp"
#include "probes/client/library.hpp"
#include "probes/client/reporter.hpp"
#include "probes/cuda/cupti.hpp"
#include "probes/cuda/cupti_library.hpp"

namespace accelstat::probes {
namespace {

/// CUPTI keeps a buffer until all its kernels have ended, so a large one would make counts late.
constexpr std::size_t kRecordsInBuffer = 1024;
constexpr std::size_t kBufferBytes = kRecordsInBuffer * 256;
constexpr std::uint64_t kAgeMilliseconds = 5000;
constexpr std::uint64_t kSilenceMilliseconds = 1000;
/// CUPTI keeps the times of 100,000 kernels in each buffer of 3 MB on the GPU. By itself it would
/// take up to 250 buffers in each context.
constexpr std::size_t kMostDeviceBuffers = 16;
/// After so many kernels in a row with no time, CUPTI has run out of those buffers for good.
constexpr std::uint64_t kMostUntimed = 500'000;

// NOLINTBEGIN(*-avoid-non-const-global-variables): CUPTI's callbacks take no pointer
struct {
  cupti::Api api;
  cupti::Driver driver;
  Reporter reporter;
  bool records_launches;  ///< and so knows each kernel's thread

  /// Held by CUPTI's threads and ours, for one buffer at a time.
  pthread_mutex_t mutex;
  Launches launches;
  std::atomic<std::uint32_t> last_gpu;
  std::atomic<std::uint64_t> callbacks;
  std::atomic<bool> has_heard_knock;
  std::atomic<std::uint64_t> untimed_in_a_row;

  // Only for the hooks.
  bool is_usable;
  bool is_attached;
  std::uint64_t callbacks_seen;
  std::uint64_t heard_at;
  std::uint64_t aged_at;
} cuda;
// NOLINTEND(*-avoid-non-const-global-variables)

/// From malloc, since a profiler that takes over may be handed it, and free it.
void on_request(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  ++cuda.callbacks;
  *buffer =
      static_cast<std::uint8_t*>(std::malloc(kBufferBytes));  // NOLINT(*-no-malloc,*-owning-memory)
  *size = *buffer != nullptr ? kBufferBytes : 0;
  *most_records = kRecordsInBuffer;
}

void take_kernel(const cupti::Kernel& kernel) {
  if (kernel.device >= wire::kMostGpus) return;
  const bool is_timed = kernel.start_ns != 0 && kernel.end_ns >= kernel.start_ns;
  if (!is_timed) cuda.reporter.backlog.drop(kernel.device, wire::Drop::untimed, 1);
  cuda.untimed_in_a_row.store(is_timed ? 0 : cuda.untimed_in_a_row + 1, std::memory_order_relaxed);
  cuda.last_gpu.store(kernel.device, std::memory_order_relaxed);
  const std::uint64_t nanoseconds = is_timed ? kernel.end_ns - kernel.start_ns : 0;
  const auto id = cuda.reporter.keeps_names() ? reinterpret_cast<std::uintptr_t>(kernel.name) : 0;
  cuda.reporter.names.add(id, kernel.name);
  if (cuda.records_launches) {
    cuda.launches.add_kernel({kernel.correlation, kernel.device, id, kernel.start_ns, nanoseconds},
                             cuda.reporter.backlog);
  } else {
    cuda.reporter.backlog.add_one({kernel.device, 0, id, 1, nanoseconds, 0}, kernel.start_ns);
  }
}

bool is_launch(const cupti::Call& call) {
  if (call.kind == cupti::kDriverCall) {
    return std::ranges::binary_search(cupti::kDriverLaunches, call.function);
  }
  return call.kind == cupti::kInternalLaunch ||
         std::ranges::binary_search(cupti::kRuntimeLaunches, call.function);
}

void take_record(const cupti::Kind* record) {
  const cupti::Kind kind = *record;
  if (kind == cupti::kConcurrentKernel) {
    take_kernel(*reinterpret_cast<const cupti::Kernel*>(record));
  } else if (kind == cupti::kRuntimeCall || kind == cupti::kDriverCall ||
             kind == cupti::kInternalLaunch) {
    const auto& call = *reinterpret_cast<const cupti::Call*>(record);
    if (kind == cupti::kDriverCall && call.function == cupti::kDriverGetVersion) {
      cuda.has_heard_knock = true;
    } else if (is_launch(call)) {
      cuda.launches.add_launch(call.correlation, call.thread);
    }
  }
}

void on_complete(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t /*size*/,
                 std::size_t used) {
  ++cuda.callbacks;
  if (!cuda.reporter.is_in_forked_child()) {
    ::pthread_mutex_lock(&cuda.mutex);
    cupti::Kind* record = nullptr;
    while (cuda.api.next_record(buffer, used, &record) == cupti::kSuccess) take_record(record);
    ::pthread_mutex_unlock(&cuda.mutex);
    std::size_t dropped = 0;
    if (cuda.api.dropped_records(context, stream, &dropped) == cupti::kSuccess && dropped > 0) {
      cuda.reporter.backlog.drop(cuda.last_gpu, wire::Drop::by_runtime, dropped);
    }
  }
  std::free(buffer);  // NOLINT(*-no-malloc,*-owning-memory)
}

/// An older CUPTI can only record every call, which costs the program far more.
bool can_choose_calls() {
  return cuda.api.enable_driver_call != nullptr && cuda.api.enable_runtime_call != nullptr;
}

void switch_calls(bool on) {
  if (!cuda.records_launches) return;
  const cupti::Api& api = cuda.api;
  const auto switch_kind = on ? api.enable : api.disable;
  switch_kind(cupti::kInternalLaunch);
  if (!can_choose_calls()) {
    switch_kind(cupti::kDriverCall);
    switch_kind(cupti::kRuntimeCall);
    return;
  }
  const std::uint8_t flag = on ? 1 : 0;
  api.enable_driver_call(cupti::kDriverGetVersion, flag);
  for (const std::uint32_t call : cupti::kDriverLaunches) api.enable_driver_call(call, flag);
  for (const std::uint32_t call : cupti::kRuntimeLaunches) api.enable_runtime_call(call, flag);
}

/// For good: nothing tells when a profiler has done.
void give_up(cupti::Status status) {
  cuda.is_usable = false;
  cuda.is_attached = false;
  cuda.reporter.set_trouble(
      status == cupti::kMultipleSubscribers ? wire::Fault::yielded : wire::Fault::refused, status);
}

void attach() {
  const cupti::Status status = cuda.api.enable(cupti::kConcurrentKernel);
  if (status != cupti::kSuccess) {
    give_up(status);
    return;
  }
  switch_calls(true);
  cuda.is_attached = true;
  cuda.heard_at = 0;  // so that the next round knocks
}

/// A profiler inside the program, such as PyTorch's, replaces our callbacks without a word. So make
/// a harmless call that leaves a record, until CUPTI must have asked its owner for a buffer.
bool is_cupti_ours() {
  const std::uint64_t before = cuda.callbacks;
  if (!cuda.records_launches) cuda.api.enable(cupti::kDriverCall);
  int version = 0;
  for (std::size_t knock = 0; knock <= kRecordsInBuffer && cuda.callbacks == before; ++knock) {
    cuda.driver.get_version(&version);
  }
  // Silence means nothing if a knock has never been heard.
  const bool is_ours = cuda.callbacks != before || !cuda.has_heard_knock;
  if (is_ours && !cuda.records_launches) cuda.api.disable(cupti::kDriverCall);
  return is_ours;
}

bool yield_if_replaced() {
  if (is_cupti_ours()) return false;
  give_up(cupti::kMultipleSubscribers);
  return true;
}

void flush(std::uint32_t flags) {
  const std::uint64_t now = milliseconds_now();
  const bool is_silent = now - cuda.heard_at > kSilenceMilliseconds;
  if (is_silent) {
    if (yield_if_replaced()) return;
    cuda.heard_at = now;
  }
  // Until CUPTI has asked us for a buffer, any that it has are another's.
  if (cuda.callbacks > 0) cuda.api.flush_all(flags);
  if (cuda.callbacks_seen != cuda.callbacks) cuda.heard_at = now;
  cuda.callbacks_seen = cuda.callbacks;
}

void collect_records(bool is_last) {
  if (cuda.is_attached) flush(is_last ? cupti::kForcedFlush : 0);
  const std::uint64_t now = milliseconds_now();
  const bool ages = is_last || now - cuda.aged_at > kAgeMilliseconds;
  if (ages) cuda.aged_at = now;
  ::pthread_mutex_lock(&cuda.mutex);
  cuda.launches.retry(ages, cuda.reporter.backlog);
  if (is_last) cuda.launches.retry(ages, cuda.reporter.backlog);
  ::pthread_mutex_unlock(&cuda.mutex);
}

/// cuptiFinalize would free CUPTI too, but is safe only from a subscriber's callback.
void detach() {
  if (cuda.callbacks == 0 || yield_if_replaced()) return;
  cuda.api.disable(cupti::kConcurrentKernel);
  switch_calls(false);
  cuda.api.flush_all(cupti::kForcedFlush);
  cuda.is_attached = false;
}

void attach_if(bool is_wanted) {
  if (!cuda.is_usable) return;
  if (cuda.is_attached && cuda.untimed_in_a_row >= kMostUntimed) {
    cuda.reporter.set_trouble(wire::Fault::untimed);
    detach();
    cuda.is_usable = false;
  } else if (is_wanted && !cuda.is_attached) {
    attach();
  } else if (!is_wanted && cuda.is_attached) {
    detach();
  }
}

bool describe_device(std::uint32_t gpu, wire::Gpu& description) {
  int device = 0;
  return cuda.driver.get_device != nullptr && cuda.driver.get_pci_address != nullptr &&
         cuda.driver.get_device(&device, static_cast<int>(gpu)) == cupti::kSuccess &&
         cuda.driver.get_pci_address(description.address.data(),
                                     static_cast<int>(description.address.size()) - 1,
                                     device) == cupti::kSuccess;
}

std::uint64_t read_cupti_clock() {
  std::uint64_t time_ns = 0;
  if (cuda.api.get_timestamp != nullptr) cuda.api.get_timestamp(&time_ns);
  return time_ns;
}

/// 0 if there is no driver.
int bind_driver() {
  void* driver = loaded_library("libcuda.so.1");
  int version = 0;
  const bool is_bound = bind(driver, "cuDeviceGet", cuda.driver.get_device) &&
                        bind(driver, "cuDeviceGetPCIBusId", cuda.driver.get_pci_address) &&
                        bind(driver, "cuDriverGetVersion", cuda.driver.get_version);
  return is_bound && cuda.driver.get_version(&version) == cupti::kSuccess ? version : 0;
}

bool bind_cupti(void* library) {
  if (library == nullptr) return false;
  cupti::Api& api = cuda.api;
  bind(library, "cuptiActivityEnableDriverApi", api.enable_driver_call);
  bind(library, "cuptiActivityEnableRuntimeApi", api.enable_runtime_call);
  bind(library, "cuptiGetTimestamp", api.get_timestamp);
  return bind(library, "cuptiActivityRegisterCallbacks", api.register_callbacks) &&
         bind(library, "cuptiActivitySetAttribute", api.set_attribute) &&
         bind(library, "cuptiSetThreadIdType", api.set_thread_id_type) &&
         bind(library, "cuptiActivityEnable", api.enable) &&
         bind(library, "cuptiActivityDisable", api.disable) &&
         bind(library, "cuptiActivityFlushAll", api.flush_all) &&
         bind(library, "cuptiActivityGetNextRecord", api.next_record) &&
         bind(library, "cuptiActivityGetNumDroppedRecords", api.dropped_records);
}

void set_up_cupti() {
  cuda.records_launches = switch_variable("ACCELSTAT_PROBE_THREADS", can_choose_calls());
  std::size_t buffers = kMostDeviceBuffers;
  std::size_t size = sizeof buffers;
  cupti::Status status = cuda.api.set_thread_id_type(cupti::kSystemThreadIds);
  if (status == cupti::kSuccess) {
    status = cuda.api.set_attribute(cupti::kDeviceBufferPoolLimit, &size, &buffers);
  }
  if (status == cupti::kSuccess) status = cuda.api.register_callbacks(on_request, on_complete);
  cuda.is_usable = true;
  status == cupti::kSuccess ? attach() : give_up(status);
}

}  // namespace

/// It never fails: whatever is wrong, the daemon is told and the workload runs.
// NOLINTNEXTLINE(readability-identifier-naming): the driver's name for it
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  static std::atomic<bool> is_initialized;
  if (is_initialized.exchange(true)) return 1;
  cuda.reporter.find_daemon();
  const int driver_version = bind_driver();
  if (bind_cupti(find_cupti(driver_version))) {
    set_up_cupti();
  } else {
    cuda.reporter.set_trouble(wire::Fault::no_library, static_cast<std::uint32_t>(driver_version));
  }
  cuda.reporter.start(wire::Platform::cuda,
                      {collect_records, attach_if, describe_device, read_cupti_clock, nullptr});
  static_cast<void>(std::atexit([] { cuda.reporter.finish(); }));
  return 1;
}

}  // namespace accelstat::probes
