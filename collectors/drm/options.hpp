#pragma once

#include "collectors/drm/oa/options.hpp"

namespace accelstat::drm {

struct Options {
  bool fdinfo = true;
  bool jobs = true;
  oa::Options oa{};
  bool npu = true;

  [[nodiscard]] bool is_any_enabled() const { return fdinfo || jobs || npu || oa.enabled; }
};

}  // namespace accelstat::drm
