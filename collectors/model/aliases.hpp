#pragma once

#include <map>
#include <string>

namespace accelstat {

/// A device, or a part of one, that a scheduler can give to a workload.
struct Portion {
  std::string partition{};
  double share = 1;  ///< of the whole device; 0 if that is not known
};

/// By the names that schedulers know them under, such as a UUID or card0.
using Aliases = std::map<std::string, Portion, std::less<>>;

}  // namespace accelstat
