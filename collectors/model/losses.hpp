#pragma once

#include <array>
#include <string_view>

#include "common/protocol/wire.hpp"

/// The reasons for a loss that more than one collector gives.
namespace accelstat {

inline constexpr std::string_view kQueueLoss = "queue";
inline constexpr std::string_view kImplausibleLoss = "implausible";
inline constexpr std::string_view kLostEvents = "events";

/// By wire::Drop.
inline constexpr std::array<std::string_view, wire::kDropReasons> kDropNames{
    "no_daemon", "probe_full",    "untimed",    "runtime", "trace",
    "timeline",  "unmatched_end", "unfinished", "refused"};
inline constexpr std::size_t kDropsOfKernels = 5;

constexpr std::string_view loss_for(wire::Drop reason) {
  return kDropNames.at(static_cast<std::size_t>(reason));
}

}  // namespace accelstat
