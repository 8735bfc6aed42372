#include "collectors/drm/fdinfo/no_times.hpp"

#include "collectors/drm/jobs/router.hpp"
#include "collectors/drm/npu.hpp"

namespace accelstat::fdinfo {
namespace {

std::string remedy_for(const host::Gpu& gpu) {
  if (gpu.driver == "amdgpu") return "upgrade the kernel: Linux 6.1 gives them";
  if (gpu.driver == "xe") return "upgrade the kernel: Linux 6.12 gives them";
  if (gpu.driver == "i915") {
    return "Linux 6.12 gives them from Broadwell on, and Linux 6.1 only without GuC submission";
  }
  if (gpu.driver == "panfrost" || gpu.driver == "panthor") {
    // panthor takes a mask, of cycles and of times.
    return fmt::format("switch them on with: echo {} >{}", gpu.driver == "panthor" ? 3 : 1,
                       (gpu.folder / "profiling").native());
  }
  if (gpu.driver == npu::kDriver) return "the npu collector counts the device's total instead";
  if (jobs::has_jobs(gpu.driver)) return "the jobs collector estimates them instead";
  return "no setting changes that, but a later kernel may";
}

}  // namespace

Error explain_no_times(const host::Gpu& gpu) {
  return {Reason::unsupported,
          fmt::format("{} gives no busy times by process here; {}", gpu.driver, remedy_for(gpu))};
}

}  // namespace accelstat::fdinfo
