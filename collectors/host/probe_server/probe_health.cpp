#include "collectors/host/probe_server/probe_health.hpp"

#include <fmt/core.h>

namespace accelstat::host {
namespace {

std::string missing_library(wire::Platform platform, std::uint32_t driver_version) {
  if (platform != wire::Platform::cuda) {
    return "for want of a usable rocprofiler-sdk; put that on the workload's LD_LIBRARY_PATH";
  }
  const std::string driver = driver_version == 0
                                 ? ""
                                 : fmt::format(" (its driver is for CUDA {}.{})",
                                               driver_version / 1000, driver_version % 1000 / 10);
  return fmt::format(
      "for want of a CUPTI of version 12 or later that the driver supports{}; put one on the "
      "workload's LD_LIBRARY_PATH",
      driver);
}

/// The usual refusals, by their names in cupti_result.h.
std::string_view meaning_of_cupti_status(std::uint32_t status) {
  switch (status) {
    case 15:
      return " (CUPTI_ERROR_NOT_INITIALIZED); check that the workload has a GPU, and that its "
             "CUPTI is no newer than the driver";
    case 35:
      return " (CUPTI_ERROR_INSUFFICIENT_PRIVILEGES); the driver restricts profiling to root";
    case 999:
      return " (CUPTI_ERROR_UNKNOWN); check that the workload has a GPU, and that its CUPTI is no "
             "newer than the driver";
    default:
      return "; cupti_result.h has its name";
  }
}

}  // namespace

std::optional<std::pair<ProbeError, std::string>> explain(const wire::Trouble& trouble,
                                                          wire::Platform platform) {
  const std::uint32_t detail = trouble.detail;
  const bool is_cuda = platform == wire::Platform::cuda;
  const char* library = is_cuda ? "CUPTI" : "rocprofiler-sdk";
  switch (trouble.fault) {
    case wire::Fault::no_library:
      return {{ProbeError::no_library, "it counts nothing, " + missing_library(platform, detail)}};
    case wire::Fault::refused:
      return {{ProbeError::refused,
               fmt::format("it counts nothing: {} refused it with status {}{}", library, detail,
                           is_cuda ? meaning_of_cupti_status(detail) : "")}};
    case wire::Fault::yielded:
      return {{ProbeError::yielded, "it has yielded to a profiler, and counts no more"}};
    case wire::Fault::unknown_sdk:
      return {{ProbeError::unknown_sdk,
               fmt::format("it counts dispatches but takes no traces: it can take them only with "
                           "rocprofiler-sdk 1.0 to 1.4, and this is {}.{}.{}",
                           detail / 10000, detail / 100 % 100, detail % 100)}};
    case wire::Fault::traces_refused:
      return {{ProbeError::traces_refused,
               fmt::format("it counts dispatches but takes no traces: {} refused with status {}",
                           library, detail)}};
    case wire::Fault::unprepared:
      return {{ProbeError::unprepared,
               fmt::format("it counts dispatches but takes no traces, as {}",
                           detail == 1 ? "it was started with ACCELSTAT_PROBE_TRACES=0"
                                       : "they were off when it started; start it again, or start "
                                         "it with ACCELSTAT_PROBE_TRACES=1")}};
    case wire::Fault::untimed:
      return {{ProbeError::untimed,
               "it counts no more: CUPTI has used up its buffers on the GPU, and gives no times. "
               "The driver's figures are not affected"}};
    default:
      return std::nullopt;
  }
}

}  // namespace accelstat::host
