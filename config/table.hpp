#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "config/settings.hpp"

namespace accelstat::config {

/// One row of the table from which the flags, the file's keys and the help are made.
struct Setting {
  enum class Shape : std::uint8_t {
    single,
    list,    ///< a repeatable flag; a list in the file
    map,     ///< a repeatable flag, NAME:KEY=VALUE; NAME: {KEY: VALUE} in the file
    yes_no,  ///< --NAME and --no-NAME; true or false in the file
    toggle,  ///< the same for a whole section, whose key is NAME.enabled
  };

  std::string_view name;
  Shape shape = Shape::single;
  std::string_view placeholder{};
  std::string_view default_text{};  ///< empty for none
  std::string_view help;
  bool needs_restart = false;
  /// Parses one value into its place. For a list, it appends.
  std::function<Result<void>(Settings&, std::string_view)> apply;

  [[nodiscard]] bool is_switch() const { return shape == Shape::yes_no || shape == Shape::toggle; }
  [[nodiscard]] bool is_repeatable() const { return shape == Shape::list || shape == Shape::map; }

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
