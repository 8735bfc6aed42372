#pragma once

#include <string_view>

namespace accelstat {

std::string_view version();

}  // namespace accelstat
