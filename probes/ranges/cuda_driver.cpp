#include "probes/ranges/cuda_driver.hpp"

#include <atomic>
#include <optional>

#include "probes/client/library.hpp"

namespace accelstat::ranges {
namespace {

std::optional<CudaDriver> bind_driver(void* library) {
  using probes::bind;
  CudaDriver driver{};
  const bool has_all =
      bind(library, "cuEventCreate", driver.create_event) &&
      bind(library, "cuEventRecord", driver.record_event) &&
      bind(library, "cuEventQuery", driver.query_event) &&
      bind(library, "cuEventElapsedTime", driver.time_between) &&
      bind(library, "cuEventDestroy_v2", driver.destroy_event) &&
      bind(library, "cuStreamIsCapturing", driver.is_capturing) &&
      bind(library, "cuThreadExchangeStreamCaptureMode", driver.exchange_capture_mode) &&
      bind(library, "cuCtxGetCurrent", driver.get_context) &&
      bind(library, "cuCtxPushCurrent_v2", driver.push_context) &&
      bind(library, "cuCtxPopCurrent_v2", driver.pop_context) &&
      bind(library, "cuCtxGetDevice", driver.get_device) &&
      bind(library, "cuMemGetInfo_v2", driver.get_memory);
  return has_all ? std::optional{driver} : std::nullopt;
}

}  // namespace

const CudaDriver* CudaDriver::find() {
  static std::atomic<void*> library;
  if (library == nullptr) library = probes::loaded_library("libcuda.so.1");
  if (library == nullptr) return nullptr;
  static const std::optional<CudaDriver> driver = bind_driver(library);
  return driver ? &*driver : nullptr;
}

}  // namespace accelstat::ranges
