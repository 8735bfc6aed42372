#include "config/parse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "collectors/amd/sqtt/discover.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::config {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};

constexpr Duration kYear = 365 * 24h;
constexpr std::array kUnits{Unit{"y", kYear}, Unit{"w", 7 * 24h}, Unit{"d", 24h}, Unit{"h", 1h},
                            Unit{"m", 1min},  Unit{"s", 1s},      Unit{"ms", 1ms}};
/// Far from where adding it to the time would overflow.
constexpr Duration kLongest = 100 * kYear;

Failure expected(std::string_view what, std::string_view text) {
  return fail(Reason::corrupt, "expected {}, but got {}", what, in_quotes(text.substr(0, 200)));
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  if (text == "0") return Duration{};
  Duration total{};
  std::string_view rest = text;
  for (const Unit& unit : kUnits) {
    const std::size_t digits = std::min(rest.find_first_not_of(kDigits), rest.size());
    const std::size_t end = std::min(rest.find_first_of(kDigits, digits), rest.size());
    const auto count = parse_decimal(rest.substr(0, digits));
    if (!count || rest.substr(digits, end - digits) != unit.name) continue;
    if (*count > static_cast<std::uint64_t>((kLongest - total) / unit.length)) {
      return expected("a duration of at most 100y", text);
    }
    total += unit.length * static_cast<Duration::rep>(*count);
    rest.remove_prefix(end);
  }
  if (text.empty() || !rest.empty()) {
    return expected("a duration in whole units, such as 500ms, 5s or 1h30m", text);
  }
  return total;
}

Result<bool> parse_switch(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "y" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "n" || word == "off" || word == "0") return false;
  return expected("true or false", text);
}

Result<std::uint64_t> parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = parse_decimal(text);
  if (count && *count >= least && *count <= most) return *count;
  return expected(fmt::format("a whole number from {} to {}", least, most), text);
}

Result<std::uint64_t> parse_bytes(std::string_view text) {
  if (const auto size = parse_size(text)) return *size;
  return expected("a size such as 4096, 512KiB, 64MiB or 1GiB", text);
}

Result<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, lower_case(text));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  return expected(fmt::format("one of {}", fmt::join(choices, ", ")), text);
}

Result<std::filesystem::path> parse_path(std::string_view text) {
  if (text.empty() || text.find('\0') != std::string_view::npos) return expected("a path", text);
  return full_path(text);
}

Result<ListenAddress> parse_listen_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const auto port = parse_count(text.substr(colon + 1), 0, 65535);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || !port ||
      host.find_first_of(bracketed ? "[]/ " : "[]/ :") != std::string_view::npos) {
    return expected("an address such as :10098, 127.0.0.1:10098 or [::1]:10098", text);
  }
  return ListenAddress{std::string{host}, static_cast<std::uint16_t>(*port)};
}

Result<std::string> parse_telemetry_path(std::string_view text) {
  // What a client sends unescaped, and what needs no escaping in the landing page.
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/-._~";
  if (!text.starts_with('/') || text.starts_with("//") || text.starts_with("/-/") ||
      text.find_first_not_of(kAllowed) != std::string_view::npos) {
    return expected("a path such as /metrics, of letters, digits and /-._~ and not under /-/",
                    text);
  }
  return std::string{text};
}

Result<std::uint32_t> parse_dpa_id(std::string_view text) {
  const auto id = parse_number(text);
  // All ones is how the card is asked for every id.
  if (id && *id < UINT32_MAX) return static_cast<std::uint32_t>(*id);
  return expected("an id such as 12 or 0xc; leave it out for all", text);
}

Result<dpa::CounterType> parse_counter_type(std::string_view text) {
  const auto index = parse_count(text, 0, 1).or_else([&](const Error&) {
    return parse_choice(text, dpa::kCounterTypeNames);
  });
  return index.map([](std::size_t number) { return static_cast<dpa::CounterType>(number); });
}

Result<void> parse_workload_label(std::string_view text, dpa::Workloads& workloads) {
  static const std::map<std::string_view, std::string Workload::*> labels{
      {"namespace", &Workload::pod_namespace},
      {"pod", &Workload::pod},
      {"container", &Workload::container},
      {"unit", &Workload::unit},
      {"slurm_job_id", &Workload::slurm_job_id}};
  for (const auto& [label, field] : labels) {
    const std::size_t at = text.find(fmt::format(":{}=", label));
    if (at == std::string_view::npos) continue;
    const std::string name{text.substr(0, at)};
    if (name.size() > sizeof(dpa::Name)) {
      return expected("a process name as the card gives it, of at most 17 bytes", name);
    }
    std::string& value = workloads[name].*field;
    if (!value.empty()) {
      return fail(Reason::corrupt, "{} of {} is given twice", label, in_quotes(name));
    }
    value = text.substr(at + label.size() + 2);
    if (!value.empty()) return {};
  }
  return expected(
      "a process name with a value for one of namespace, pod, container, unit or slurm_job_id",
      text);
}

Result<void> parse_oa_property(std::string_view text, oa::Properties& properties) {
  std::string_view value = text.substr(text.starts_with('$') ? 1 : 0);
  const std::string name{take_until(value, '=')};
  const auto number = parse_number(value);
  if (name.empty() || !number) {
    return expected("NAME=NUMBER, such as EuCoresTotalCount=96 or SliceMask=0x1", text);
  }
  if (!properties.emplace(name, *number).second) {
    return fail(Reason::corrupt, "{} is given twice", in_quotes(name));
  }
  return {};
}

Result<sqtt::WatchedFolder> parse_watched_folder(std::string_view text) {
  // A slash first means that any later equals sign belongs to the path.
  const std::size_t mark = text.find_first_of("=/");
  const bool named = mark != std::string_view::npos && text[mark] == '=';
  const auto path = parse_path(named ? text.substr(mark + 1) : text);
  if (!path || (named && mark == 0)) return expected("DIR or NAME=DIR", text);
  return sqtt::WatchedFolder{
      named ? valid_utf8(text.substr(0, mark)) : sqtt::default_device_name(*path), *path};
}

Result<Duration> parse_interval(std::string_view text) {
  auto interval = parse_duration(text);
  if (interval == Duration{}) return fail(Reason::corrupt, "must be at least 1ms");
  return interval;
}

}  // namespace accelstat::config
