#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "config/settings.hpp"

namespace accelstat::config {

/// One row of the table from which the flags, the file's keys and the help are made.
struct Setting {
  enum class Shape : std::uint8_t {
    single,
    list,    ///< a repeatable flag; a list in the file
    toggle,  ///< --NAME and --no-NAME; the key NAME.enabled in the file
  };

  std::string_view name;
  Shape shape = Shape::single;
  std::string_view placeholder{};
  std::string_view default_text{};  ///< empty for none
  std::string_view help;
  bool needs_restart = false;
  /// Parses one value into its place. For a list, it appends.
  std::function<Result<void>(Settings&, std::string_view)> apply;

  /// Its path in the file.
  [[nodiscard]] std::string key() const {
    return std::string{name} + (shape == Shape::toggle ? ".enabled" : "");
  }
};

std::span<const Setting> table();

/// The texts that were given for each setting, by its name. A list may be given as empty.
using Values = std::map<std::string_view, std::vector<std::string>>;

/// Applies `values` over the defaults. Errors begin with the flag's name.
Result<Settings> build_settings(const Values& values);

}  // namespace accelstat::config
