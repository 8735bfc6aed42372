#pragma once

#include <array>
#include <climits>
#include <cstdint>
#include <span>
#include <string_view>

#include "collectors/amd/sqtt/summary.hpp"
#include "collectors/collector.hpp"

namespace accelstat::sqtt {

/// The first argument of a LibraryRun's child.
inline constexpr std::string_view kChildArgument = "--internal-sqtt-decoder";

/// Absent unless these are such a child's arguments.
std::optional<int> serve_as_child(std::span<const char* const> arguments);

inline constexpr int kAnswerDescriptor = 3;

/// What the child writes, in one piece. The library may have scribbled on it.
struct Answer {
  std::array<std::uint64_t, kSummaryCounts.size()> counts;
  Instructions instructions;
  double shader_hertz;
  std::uint32_t failure;         ///< a Reason plus 1
  std::array<char, 2048> lines;  ///< the error's message, and then the notes
};
static_assert(sizeof(Answer) <= PIPE_BUF);

/// For the parent. The notes become the sink's warnings.
Result<Summary> unpack(const Answer& answer, Sink& sink);

}  // namespace accelstat::sqtt
