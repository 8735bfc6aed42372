#include "collectors/amd/sqtt/trace_name.hpp"

#include <fmt/core.h>

#include <map>
#include <string_view>

#include "common/base/text.hpp"

namespace accelstat::sqtt {
namespace {

/// Linux's PID_MAX_LIMIT. A larger number is something else, such as a date.
constexpr std::uint64_t kLargestPid = std::uint64_t{1} << 22U;

/// Takes `separator` and the number after it from the end of `text`, if both are there.
std::optional<std::uint64_t> take_number(std::string_view& text, std::string_view separator) {
  const std::string_view before = text.substr(0, text.find_last_not_of("0123456789") + 1);
  const auto number = parse_decimal(text.substr(before.size()));
  if (!number || !before.ends_with(separator)) return std::nullopt;
  text = before.substr(0, before.size() - separator.size());
  return number;
}

std::optional<std::uint64_t> pid_in(std::string_view prefix) {
  if (!prefix.ends_with('_') || prefix.starts_with('0')) return std::nullopt;
  const auto pid = parse_decimal(prefix.substr(0, prefix.size() - 1));
  return pid <= kLargestPid ? pid : std::nullopt;
}

std::optional<TraceName> parse_rocprofv3(const std::filesystem::path& folder,
                                         std::string_view stem) {
  const auto dispatch_id = take_number(stem, "_");
  const auto engine = take_number(stem, "_shader_engine_");
  if (!dispatch_id || !engine) return std::nullopt;
  // No file name holds a slash, so this is no other file's key.
  TraceName name{std::string{stem} + "/" + std::to_string(*dispatch_id), *engine};
  if (take_number(stem, "")) {  // the agent, which leaves the prefix
    name.pid = pid_in(stem);
    name.dispatch_id = dispatch_id;
    name.kernel_trace = folder / (std::string{stem} + "kernel_trace.csv");
  }
  return name;
}

}  // namespace

TraceName parse_trace_name(const std::filesystem::path& path) {
  const std::string file = path.filename();
  std::string_view stem = file;
  if (has_trace_extension(path)) stem.remove_suffix(4);
  if (auto name = parse_rocprofv3(path.parent_path(), stem)) return *std::move(name);
  if (const auto engine = take_number(stem, "_se")) {
    return {std::string{stem} + "/", *engine};
  }
  return {file};
}

std::optional<std::uint64_t> pid_of_kernel_trace(const std::filesystem::path& path) {
  const std::string file = path.filename();
  return pid_in(std::string_view{file}.substr(0, file.rfind("kernel_trace")));
}

std::string trace_name_of(std::optional<std::uint64_t> pid, std::uint64_t engine,
                          std::uint64_t dispatch_id) {
  return fmt::format("{}0_shader_engine_{}_{}.att", pid ? fmt::format("{}_", *pid) : "", engine,
                     dispatch_id);
}

void sort_by_dispatch(std::vector<std::filesystem::path>& paths) {
  std::multimap<std::string, std::filesystem::path> sorted;
  for (auto& path : paths) {
    std::string dispatch = path.parent_path() / parse_trace_name(path).dispatch;
    sorted.emplace(std::move(dispatch), std::move(path));
  }
  paths.clear();
  for (auto& [dispatch, path] : sorted) paths.push_back(std::move(path));
}

}  // namespace accelstat::sqtt
