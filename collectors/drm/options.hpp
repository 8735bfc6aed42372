#pragma once

#include "collectors/drm/oa/options.hpp"

namespace accelstat::jobs {
/// The device of jobs that several GPUs could own.
inline constexpr std::string_view kUnknownDevice = "unknown";
}  // namespace accelstat::jobs

namespace accelstat::drm {

struct Options {
  bool fdinfo = true;
  bool jobs = true;
  oa::Options oa{};
  bool npu = true;

  [[nodiscard]] bool is_any_enabled() const { return fdinfo || jobs || npu || oa.enabled; }
};

}  // namespace accelstat::drm
