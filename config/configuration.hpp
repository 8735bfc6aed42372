#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "config/file.hpp"
#include "config/schema.hpp"

namespace accelstat::config {

/// The settings in force: the flags, over the file, over the defaults.
class Configuration {
 public:
  /// `file` may be empty.
  static Result<Configuration> load(Schema schema, std::filesystem::path file, Values flags);

  /// Reads the file again. On failure nothing changes. Returns the settings whose new value has to
  /// wait for a restart.
  Result<std::vector<std::string_view>> reload();

  [[nodiscard]] const OptionValues& options() const { return options_; }

 private:
  Configuration() = default;

  /// On failure nothing changes.
  Result<void> adopt(const ConfigFile& read);

  Schema schema_;
  std::filesystem::path file_;
  Values flags_;
  Values values_;
  OptionValues options_;
};

}  // namespace accelstat::config
