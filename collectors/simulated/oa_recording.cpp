#include "collectors/simulated/oa_recording.hpp"

#include <random>

#include "collectors/simulated/oa_unit.hpp"
#include "common/base/bytes.hpp"

namespace accelstat::simulated {
namespace {

std::string padded(std::string text, std::size_t size) {
  text.resize(size);
  return text;
}

std::string correlation(std::uint64_t tick) {
  return oa_record(65539, bytes_of(1'000'000'000 + (tick * 52), tick));
}

}  // namespace

OaRecording generate_oa_recording(const OaRecordingPlan& plan) {
  const oa::Platform platform = oa::platform_of(plan.pci_id).value();
  const std::array<std::uint32_t, 7> device{
      plan.pci_id, 5, 300'000'000, 1'300'000'000, 0, 0, i915_number_of(platform.format())};
  OaRecording recording;
  recording.heading =
      oa_record(65536, bytes_of(std::uint64_t{1})) +
      oa_record(65537, bytes_of(OaRecording::kTimerHertz, device) + padded(plan.set, 256) +
                           padded("", 44)) +
      oa_record(
          65538,
          padded(i915_topology(platform.generation < oa::Generation::gen11 ? 0x7 : 0x3f), 40)) +
      correlation(0x1000);

  OaUnit unit{};
  unit.reset(platform.generation);
  unit.time = plan.first_tick;
  std::mt19937_64 random{plan.pci_id};
  for (std::size_t count = 1; count <= plan.reports; ++count) {
    const std::uint32_t before = unit.context;
    if (random() % 4 == 0 && platform.generation != oa::Generation::haswell) {
      unit.context = static_cast<std::uint32_t>(random() % 4) << 7;
    }
    recording.reports +=
        unit.sample(unit.context != before ? OaUnit::Cause::context_switch : OaUnit::Cause::timer);
    if (count == plan.reports) break;
    const std::uint64_t ticks = 2 * (1000 + (random() % 200'000));
    const std::uint64_t clocks = ticks * (40 + (random() % 25));
    // The GPU's own housekeeping goes on between contexts.
    const bool is_idle =
        unit.context == OaUnit::kIdle && platform.generation != oa::Generation::haswell;
    const std::uint64_t busy = random() % (is_idle ? 1000 : clocks);
    unit.time += ticks;
    unit.run(clocks, busy);
    recording.busy_cycles[unit.context] += busy;
  }
  recording.ending = correlation(unit.time + 1000);
  return recording;
}

}  // namespace accelstat::simulated
