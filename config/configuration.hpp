#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "config/settings.hpp"
#include "config/table.hpp"

namespace accelstat::config {

/// The settings in force: the flags, over the file, over the defaults.
class Configuration {
 public:
  /// `file` may be empty.
  static Result<Configuration> load(std::filesystem::path file, Values flags);

  /// Reads the file again. On failure nothing changes. Returns the settings whose new value has to
  /// wait for a restart.
  Result<std::vector<std::string_view>> reload();

  [[nodiscard]] const Settings& settings() const { return settings_; }

 private:
  Configuration() = default;

  std::filesystem::path file_;
  Values flags_;
  Values values_;
  Settings settings_;
};

}  // namespace accelstat::config
