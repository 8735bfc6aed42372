#include "config/configuration.hpp"

#include <utility>

namespace accelstat::config {
namespace {

/// The file's values, or none if there is no file, with the flags' in place of them.
Result<ConfigFile> read_values(const Schema& schema, const std::filesystem::path& path,
                               const Values& flags) {
  auto file = path.empty() ? ConfigFile{} : read_config_file(schema, path);
  if (!file) return file;
  for (const auto& [name, texts] : flags) file->values[name] = texts;
  return file;
}

std::vector<std::string> texts_of(const OptionRow& row, const Values& values) {
  const auto given = values.find(row.name);
  return given != values.end() ? given->second : std::vector{std::string{row.default_text}};
}

}  // namespace

Result<Configuration> Configuration::load(Schema schema, std::filesystem::path file, Values flags) {
  Configuration loaded;
  loaded.schema_ = std::move(schema);
  loaded.file_ = std::move(file);
  loaded.flags_ = std::move(flags);
  return read_values(loaded.schema_, loaded.file_, loaded.flags_)
      .and_then([&](const ConfigFile& read) { return loaded.adopt(read); })
      .map([&] { return std::move(loaded); });
}

Result<std::vector<std::string_view>> Configuration::reload() {
  auto read = read_values(schema_, file_, flags_);
  if (!read) return Failure{read.error()};
  Values& values = read->values;
  std::vector<std::string_view> waiting;
  for (const OptionRow& row : schema_.rows) {
    if (!row.needs_restart || texts_of(row, values) == texts_of(row, values_)) continue;
    waiting.push_back(row.name);
    values.erase(row.name);
    if (const auto old = values_.find(row.name); old != values_.end()) values.insert(*old);
  }
  return adopt(*read).map([&] { return waiting; });
}

Result<void> Configuration::adopt(const ConfigFile& read) {
  auto parsed = schema_.parse(read.values);
  if (!parsed) return Failure{parsed.error()};
  for (const OptionRow& row : schema_.rows) {
    const auto& [other, need, is_idle] = row.depends;
    if (is_idle == nullptr || !is_idle(*parsed)) continue;
    const std::string why = fmt::format("has no effect unless {} is {}", other, need);
    if (flags_.contains(row.name)) return fail(Reason::corrupt, "--{} {}", row.name, why);
    // A flag may set the other aside for one run.
    const auto line = read.lines.find(std::string{row.name});
    if (flags_.contains(other) || line == read.lines.end()) continue;
    return fail(Reason::corrupt, "{}:{}: {} {}", file_.native(), line->second, row.name, why);
  }
  values_ = read.values;
  options_ = *std::move(parsed);
  return {};
}

}  // namespace accelstat::config
