#pragma once

#include <cstdint>
#include <string_view>

#include "collectors/amd/sqtt/summary.hpp"
#include "collectors/collector.hpp"

namespace accelstat::sqtt {

inline constexpr std::string_view kName = "sqtt";
inline constexpr std::string_view kEngine = "shader";

inline constexpr Metric kInstructionsByKind{"accelstat_sqtt_instructions_total",
                                            Metric::Type::counter, "device kind",
                                            "Instructions of the sampled waves, by kind."};

/// The device of a folder or a file.
inline DeviceInfo recorded_device(std::string name) {
  return {.id = std::move(name), .vendor = "amd", .id_space = IdSpace::recorded};
}

/// Makes the device's series exist, at 0, before its first trace.
void declare(Sink& sink);

/// Adds one trace to the totals. The caller knows how many of its dispatches are new.
void report(Sink& sink, const Owner& owner, const Summary& trace, std::uint64_t executions);

// The parts of report(), for traces whose dispatches are counted elsewhere.
Meter sample_meter(Sink& sink);
Work work_in(const Summary& trace);
void report_details(Sink& sink, const Summary& trace);

/// What `whole` holds beyond `start`, which is the summary of its first bytes.
Summary remainder(const Summary& start, Summary whole);

}  // namespace accelstat::sqtt
