#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace accelstat::simulated {

struct OaRecordingPlan {
  std::uint32_t pci_id = 0x9a49;
  std::string set = "RenderBasic";
  std::size_t reports = 200;
  std::uint64_t first_tick = 0x1000000;
};

struct OaRecording {
  static constexpr std::uint64_t kTimerHertz = 19'200'000;

  /// What i915-perf-recorder writes before the reports, and after them.
  std::string heading{}, reports{}, ending{};
  /// By context: what the GPU really did. Haswell's reports tell of no context, so there it is all
  /// 0's.
  std::map<std::uint32_t, std::uint64_t> busy_cycles{};

  [[nodiscard]] std::string bytes() const { return heading + reports + ending; }
};

/// A few contexts and idleness take turns at random, and all counters pass their wraps.
OaRecording generate_oa_recording(const OaRecordingPlan& plan);

}  // namespace accelstat::simulated
