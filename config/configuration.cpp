#include "config/configuration.hpp"

#include "config/file.hpp"

namespace accelstat::config {
namespace {

Result<Values> gather(const std::filesystem::path& file, Values flags) {
  if (file.empty()) return flags;
  return read_config_file(file).map([&](Values from_file) {
    flags.merge(from_file);  // keeps the flag where both have a value
    return flags;
  });
}

std::vector<std::string> texts_of(const Setting& setting, const Values& values) {
  const auto given = values.find(setting.name);
  return given != values.end() ? given->second : std::vector{std::string{setting.default_text}};
}

}  // namespace

Result<Configuration> Configuration::load(std::filesystem::path file, Values flags) {
  auto values = gather(file, flags);
  auto settings = values.and_then(build_settings);
  if (!settings) return Failure{settings.error()};
  Configuration configuration;
  configuration.file_ = std::move(file);
  configuration.flags_ = std::move(flags);
  configuration.values_ = *std::move(values);
  configuration.settings_ = *std::move(settings);
  return configuration;
}

Result<std::vector<std::string_view>> Configuration::reload() {
  auto values = gather(file_, flags_);
  if (!values) return Failure{values.error()};

  std::vector<std::string_view> waiting;
  for (const Setting& setting : table()) {
    if (!setting.needs_restart || texts_of(setting, *values) == texts_of(setting, values_)) {
      continue;
    }
    waiting.push_back(setting.name);
    values->erase(setting.name);
    if (const auto old = values_.find(setting.name); old != values_.end()) values->insert(*old);
  }

  auto settings = build_settings(*values);
  if (!settings) return Failure{settings.error()};
  values_ = *std::move(values);
  settings_ = *std::move(settings);
  return waiting;
}

}  // namespace accelstat::config
