#include "probes/ranges/settings.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "common/base/text.hpp"
#include "common/protocol/channels.hpp"

namespace accelstat::ranges {
namespace {

using Text = std::string_view;
using Number = std::optional<std::uint64_t>;

constexpr std::array<Text, 4> kBackendNames{"socket", "file", "ftrace", "nvtx"};
constexpr std::array<Text, 3> kCoverageNames{"off", "startup", "all"};

Number place_of(Text word, std::span<const Text> names) {
  const auto found = std::ranges::find(names, lower_case(trim(word)));
  return found != names.end() ? Number{found - names.begin()} : std::nullopt;
}

/// A bit for each of the names in a list.
Number mask_of(Text list, std::span<const Text> names) {
  if (lower_case(list) == "none") return 0;
  std::uint64_t mask = 0;
  do {
    const Number place = place_of(take_until(list, ','), names);
    if (!place) return std::nullopt;
    mask |= std::uint64_t{1} << *place;
  } while (!list.empty());
  return mask;
}

Number within(Number number, std::uint64_t least, std::uint64_t most) {
  return number >= least && number <= most ? number : std::nullopt;
}

Number channels_in(Text text) {
  if (lower_case(text) == "all") return UINT32_MAX;
  if (lower_case(text).starts_with("0x")) return within(parse_number(text), 0, UINT32_MAX);
  return mask_of(text, kChannelNames);
}

template <class Field>
bool store(Field& field, Number number) {
  if (number) field = static_cast<Field>(*number);
  return number.has_value();
}

template <class Field>
bool store_path(Field& field, Text text) {
  if (!text.empty()) field = text;
  return !text.empty();
}

struct Setting {
  Text name;
  Text expected;
  bool (*apply)(Settings&, Text);
};

using timeline::Options;

// clang-format off
constexpr std::array kSettings{
    Setting{"channels", "all, none, a mask such as 0x84, or a list such as camera,startup,14",
            [](Settings& s, Text t) { return store(s.channels, channels_in(t)); }},
    Setting{"level", "a number from 0 to 100",
            [](Settings& s, Text t) { return store(s.level, within(parse_decimal(t), 0, 100)); }},
    Setting{"backends", "none, or a list of socket, file, ftrace and nvtx",
            [](Settings& s, Text t) { return store(s.backends, mask_of(t, kBackendNames)); }},
    Setting{"file", "a path",
            [](Settings& s, Text t) { return store_path(s.timeline.path, t); }},
    Setting{"file_size", "a size of 16KiB or more, such as 64MiB",
            [](Settings& s, Text t) { return store(s.timeline.file_bytes, within(parse_size(t), Options::kLeastFileBytes, UINT64_MAX)); }},
    Setting{"files", "a number from 1 to 1000",
            [](Settings& s, Text t) { return store(s.timeline.files, within(parse_decimal(t), 1, Options::kMostFiles)); }},
    Setting{"flush_every", "a number of events from 1 to 20480",
            [](Settings& s, Text t) { return store(s.timeline.flush_every, within(parse_decimal(t), 1, Options::kMostBetweenFlushes)); }},
    Setting{"ftrace", "the path of a trace_marker",
            [](Settings& s, Text t) { return store_path(s.ftrace_path, t); }},
    Setting{"memory", "off, startup or all",
            [](Settings& s, Text t) { return store(s.memory, place_of(t, kCoverageNames)); }},
    Setting{"disk", "off, startup or all",
            [](Settings& s, Text t) { return store(s.disk, place_of(t, kCoverageNames)); }},
};
// clang-format on

std::string variable_of(Text name) {
  std::string variable = "ACCELSTAT_RANGES_";
  for (const char letter : name)
    variable += letter == '_' ? letter : static_cast<char>(letter - 32);
  return variable;
}

Text environment_value(const char* variable) {
  const char* value = ::secure_getenv(variable);
  return value != nullptr ? value : "";
}

}  // namespace

void report_error(Text text) {
  static_cast<void>(std::fprintf(stderr, "accelstat: %s\n", printable(text).c_str()));
}

Settings Settings::from_environment() {
  Settings settings;
  settings.nvtx_library = environment_value("NVTX_INJECTION64_PATH");
  for (const Setting& setting : kSettings) {
    std::string variable = variable_of(setting.name);
    const Text value = environment_value(variable.c_str());
    const std::string fault = value.empty() ? "" : settings.set(setting.name, value);
    if (!fault.empty()) report_error(variable.append(" is ignored: ").append(fault));
  }
  return settings;
}

std::string Settings::set(Text name, Text value) {
  const auto* setting = std::ranges::find(kSettings, name, &Setting::name);
  if (setting == kSettings.end())
    return std::string{"there is no setting "}.append(in_quotes(name));
  if (setting->apply(*this, value)) return {};
  return std::string{"expected "}
      .append(setting->expected)
      .append(", but got ")
      .append(in_quotes(value));
}

bool Settings::has(Backend backend) const {
  if (backends) return ((*backends >> static_cast<unsigned>(backend)) & 1U) != 0;
  const std::array is_given{true, !timeline.path.empty(), !ftrace_path.empty(),
                            !nvtx_library.empty()};
  return is_given.at(static_cast<std::size_t>(backend));
}

}  // namespace accelstat::ranges
