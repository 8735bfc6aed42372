#include "daemon/system/version.hpp"

namespace accelstat {

std::string_view version() { return ACCELSTAT_VERSION; }

}  // namespace accelstat
