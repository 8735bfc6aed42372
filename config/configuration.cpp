#include "config/configuration.hpp"

#include <array>

#include "config/file.hpp"

namespace accelstat::config {
namespace {

/// A setting that does something only if another has a certain value.
struct Dependent {
  std::string_view name;
  std::string_view other;
  std::string_view need;
  bool (*is_idle)(const Settings&);
};

bool traces(const Settings& settings) {
  return settings.dpa.counting.type == dpa::CounterType::event_tracer;
}

template <auto kField>
bool lacks_timeline_for(const Settings& settings) {
  return settings.timeline.path.empty() && settings.timeline.*kField != timeline::Options{}.*kField;
}

constexpr std::array kDependents{
    Dependent{"collector.dpa.event-samples", "collector.dpa.counter-type", "event-tracer",
              [](const Settings& s) { return s.dpa.counting.event_samples != 0 && !traces(s); }},
    Dependent{"collector.dpa.rearm-for-new-threads", "collector.dpa.counter-type", "cumulative",
              [](const Settings& s) { return s.dpa.counting.rearm_for_new_threads && traces(s); }},
    Dependent{"timeline.file-size", "timeline.file", "set",
              lacks_timeline_for<&timeline::Options::file_bytes>},
    Dependent{"timeline.files", "timeline.file", "set",
              lacks_timeline_for<&timeline::Options::files>},
    Dependent{"timeline.flush-every", "timeline.file", "set",
              lacks_timeline_for<&timeline::Options::flush_every>}};

/// The values of the flags and of the file, if there is one.
class Sources {
 public:
  static Result<Sources> read(const std::filesystem::path& path, const Values& flags) {
    auto file = path.empty() ? ConfigFile{} : read_config_file(path);
    if (!file) return Failure{file.error()};
    Sources sources{path, flags, std::move(file->lines)};
    sources.values.merge(file->values);  // keeps the flag where both have a value
    return sources;
  }

  [[nodiscard]] Result<Settings> settings() const {
    auto built = build_settings(values);
    for (const Dependent& each : kDependents) {
      if (!built || !each.is_idle(*built)) continue;
      const std::string why = fmt::format("has no effect unless {} is {}", each.other, each.need);
      if (flags_.contains(each.name)) return fail(Reason::corrupt, "--{} {}", each.name, why);
      // A flag may set the other aside for one run.
      const auto line = lines_.find(std::string{each.name});
      if (flags_.contains(each.other) || line == lines_.end()) continue;
      return fail(Reason::corrupt, "{}:{}: {} {}", path_, line->second, each.name, why);
    }
    return built;
  }

  Values values;

 private:
  Sources(std::string path, const Values& flags, std::map<std::string, int> lines)
      : values(flags), path_(std::move(path)), flags_(flags), lines_(std::move(lines)) {}

  std::string path_;
  Values flags_;
  std::map<std::string, int> lines_;
};

std::vector<std::string> texts_of(const Setting& setting, const Values& values) {
  const auto given = values.find(setting.name);
  return given != values.end() ? given->second : std::vector{std::string{setting.default_text}};
}

}  // namespace

Result<Configuration> Configuration::load(std::filesystem::path file, Values flags) {
  auto sources = Sources::read(file, flags);
  auto settings = sources.and_then([](const Sources& read) { return read.settings(); });
  if (!settings) return Failure{settings.error()};
  Configuration configuration;
  configuration.file_ = std::move(file);
  configuration.flags_ = std::move(flags);
  configuration.values_ = std::move(sources->values);
  configuration.settings_ = *std::move(settings);
  return configuration;
}

Result<std::vector<std::string_view>> Configuration::reload() {
  auto sources = Sources::read(file_, flags_);
  if (!sources) return Failure{sources.error()};
  Values& values = sources->values;

  std::vector<std::string_view> waiting;
  for (const Setting& setting : table()) {
    if (!setting.needs_restart || texts_of(setting, values) == texts_of(setting, values_)) {
      continue;
    }
    waiting.push_back(setting.name);
    values.erase(setting.name);
    if (const auto old = values_.find(setting.name); old != values_.end()) values.insert(*old);
  }

  auto settings = sources->settings();
  if (!settings) return Failure{settings.error()};
  values_ = std::move(values);
  settings_ = *std::move(settings);
  return waiting;
}

}  // namespace accelstat::config
