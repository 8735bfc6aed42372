#pragma once

#include <string>

#include "daemon/control/protocol.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat::cli {

struct Diagnosis {
  std::string text;
  /// Something that is switched on cannot work, or an accelerator has no driver.
  bool has_fault = false;
};

/// What each device measures, what it lacks, and the commands that mend that.
Diagnosis diagnose(const control::Reply& found, const Settings& settings, bool has_daemon);

}  // namespace accelstat::cli
