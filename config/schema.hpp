#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>
#include "common/base/options.hpp"
#include "common/base/result.hpp"

namespace accelstat::config {

/// The texts that were given for each setting, by its name. A list may be given as empty.
using Values = std::map<std::string_view, std::vector<std::string>>;

/// All that can be set.
struct Schema {
  std::vector<OptionRow> rows;
  /// Completes the values once all are parsed, or refuses them.
  std::function<Result<void>(OptionValues&)> check = [](OptionValues&) { return Result<void>{}; };

  /// Applies `values` over the defaults. Errors begin with the flag's name.
  [[nodiscard]] Result<OptionValues> parse(const Values& values) const;
};

}  // namespace accelstat::config
