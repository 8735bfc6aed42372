#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace accelstat::sqtt {

/// What a trace's path tells. rocprofv3 writes `[PID_]AGENT_shader_engine_ENGINE_DISPATCH.att`,
/// or any other prefix on request; rocprofv2 and tinygrad write `NAME_seENGINE.att`.
struct TraceName {
  /// The name without the engine's number, so the same for all the files of one dispatch.
  std::string dispatch;
  std::uint64_t engine = 0;
  std::optional<std::uint64_t> pid{};
  /// rocprofv3's number for the dispatch, and the file that may give its thread.
  std::optional<std::uint64_t> dispatch_id{};
  std::filesystem::path kernel_trace{};
};

TraceName parse_trace_name(const std::filesystem::path& path);
/// As rocprofv3 would name it.
std::string trace_name_of(std::optional<std::uint64_t> pid, std::uint64_t engine,
                          std::uint64_t dispatch_id);

inline bool has_trace_extension(const std::filesystem::path& path) {
  return path.native().ends_with(".att");
}

/// Brings the files of each dispatch together.
void sort_by_dispatch(std::vector<std::filesystem::path>& paths);

/// From PID_kernel_trace.csv.
std::optional<std::uint64_t> pid_of_kernel_trace(const std::filesystem::path& path);

}  // namespace accelstat::sqtt
