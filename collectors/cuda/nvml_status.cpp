#include "collectors/cuda/nvml_status.hpp"

namespace accelstat::nvml {
namespace {

constexpr Remedy kMakeNodes{"sudo nvidia-modprobe -c 0 && sudo systemctl restart accelstat",
                            "vendor=nvidia", kAccess};
constexpr std::string_view kGiveAccess = "; give the daemon access to /dev/nvidia*";

/// Its message goes at the end of the whole.
Error meaning_of(Status status) {
  switch (status) {
    case kNotSupported:
      return {Reason::unsupported, ""};
    case kNoPermission:
    case kBlocked:
      return {Reason::denied, std::string{kGiveAccess}, &kMakeNodes};
    case kNoDriver:
      return {Reason::absent, "; load NVIDIA's driver, and give the daemon access to /dev/nvidia*",
              &kMakeNodes};
    case kNotFound:
    case kGpuLost:
      return {Reason::absent, ""};
    case kOtherDriver:
      return {Reason::failed, "; after an upgrade of the driver, reload it and restart the daemon"};
    default:
      return {Reason::failed, ""};
  }
}

}  // namespace

Result<void> check(const Api& api, std::string_view call, Status status) {
  if (status == kSuccess) return {};
  const char* text = api.error_string(status);
  const auto [reason, advice, remedy] = meaning_of(status);
  return fail(remedy, reason, "NVML's {} failed with {} ({}){}", call,
              text != nullptr ? text : "an error", status, advice);
}

Error needing_privilege(Error error) {
  if (error.reason != Reason::denied) return error;
  return {error.reason,
          error.message.substr(0, error.message.find(kGiveAccess)) +
              "; run the daemon as root with CAP_SYS_ADMIN, and with access to /dev/nvidia-caps",
          &kRunPrivileged};
}

}  // namespace accelstat::nvml
