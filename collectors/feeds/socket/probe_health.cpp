#include "collectors/feeds/socket/probe_health.hpp"

#include <fmt/core.h>

namespace accelstat::feeds {

std::optional<std::pair<ProbeError, std::string>> explain(const wire::Trouble& trouble,
                                                          wire::Platform platform) {
  const std::uint32_t detail = trouble.detail;
  const bool is_cuda = platform == wire::Platform::cuda;
  const char* library = is_cuda ? "CUPTI" : "rocprofiler-sdk";
  switch (trouble.fault) {
    case wire::Fault::no_library:
      return {{ProbeError::no_library,
               fmt::format("it counts nothing, for want of a usable {}; put that on the workload's "
                           "LD_LIBRARY_PATH",
                           library)}};
    case wire::Fault::refused:
      return {{ProbeError::refused,
               fmt::format("it counts nothing: {} refused it with status {}", library, detail)}};
    case wire::Fault::yielded:
      return {{ProbeError::yielded, "it has yielded to a profiler, and counts no more"}};
    case wire::Fault::unknown_sdk:
      return {{ProbeError::unknown_sdk,
               fmt::format("it counts dispatches but takes no traces: only the trace callback of "
                           "rocprofiler-sdk 1.0 is known, and this is {}.{}.{}",
                           detail / 10000, detail / 100 % 100, detail % 100)}};
    case wire::Fault::traces_refused:
      return {{ProbeError::traces_refused,
               fmt::format("it counts dispatches but takes no traces: {} refused with status {}",
                           library, detail)}};
    default:
      return std::nullopt;
  }
}

}  // namespace accelstat::feeds
