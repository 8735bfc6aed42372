#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "collectors/model/work.hpp"
#include "common/base/result.hpp"

namespace accelstat::allocations {

/// A scheduler has reserved a device, or a part of one, for a workload.
struct Grant {
  Workload workload;
  std::string alias;  ///< see Aliases
  double share = 1;   ///< of what the alias names
  /// Whose device the alias should name. If this is empty, it may be any vendor's.
  std::string vendor{};
};

struct Grants {
  std::vector<Grant> list{};
  /// The first thing that could not be read. The list has the rest.
  std::optional<Error> trouble{};
};

}  // namespace accelstat::allocations
