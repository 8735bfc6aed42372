// The register values and counter numbers here are Intel's: a part of the ComputeBasic set of each
// generation, from the MIT-licensed metric files of IGT GPU Tools and (Panther Lake) of Mesa.

#include "collectors/drm/oa/metric_set.hpp"

namespace accelstat::oa {
namespace {

using Block = MetricSet::Block;

/// Before Xe2, the counters that we read are wired to their events. These blocks only start the
/// unit, and select the EU events that ComputeBasic does.
std::vector<Block> blocks_of(Generation generation) {
  using enum RegisterKind;
  const Block gen7_start{boolean,
                         {{0x2710, 0}, {0x2714, 0x800000}, {0x2720, 0}, {0x2724, 0x800000}}};
  const Block gen12_start{
      boolean,
      {{0xd900, 0}, {0xd904, 0x800000}, {0xd910, 0}, {0xd914, 0x800000}, {0xd920, 0}, {0xdc40, 0}}};
  switch (generation) {
    case Generation::haswell:
      return {gen7_start};
    case Generation::gen12:
      return {gen12_start, {flex, {{0xe458, 0x804704}}}};
    case Generation::xe_hpg:
      return {gen12_start, {flex, {{0xe458, 0x5004}}}};
    case Generation::xe2:
      // Two registers choose the event of each counter: PEC21's, then PEC32's in three places.
      return {{boolean,
               {{0x130a8, 0x60b},
                {0x130ac, 0},
                {0x13300, 0x5a00},
                {0x13304, 0},
                {0x13500, 0x5a00},
                {0x13504, 0},
                {0x13700, 0x5a00},
                {0x13704, 0}}},
              {flex, {{0xe458, 0}}}};
    default:
      return {gen7_start, {flex, {{0xe458, 0x5004}}}};
  }
}

/// Haswell's reports have no clock, so each set counts it somewhere. Empty if we do not know where.
std::string_view haswell_clock(std::string_view set) {
  if (set == "RenderBasic" || set == "ComputeBasic") return "C 2 READ";
  if (set == "MemoryReads" || set == "MemoryWrites") return "C 7 READ";
  return set == "SamplerBalance" ? "B 7 READ" : "";
}

}  // namespace

MetricSet built_in_set(const Platform& platform, std::string_view recorded) {
  MetricSet set{.name = recorded.empty() ? "built-in" : std::string{recorded},
                .guid = std::string{kBuiltInGuid},
                .blocks = blocks_of(platform.generation)};
  const auto add = [&](const std::string& name, const std::string& units, std::string_view text) {
    set.counters.push_back({name, units, Equation::parse(text).value(), units == "percent"});
  };
  const bool is_haswell = platform.generation == Generation::haswell;
  const std::string_view clock = is_haswell ? haswell_clock(recorded) : "GPU_CLOCK 0 READ";

  add("GpuTime", "ns", "GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV");
  if (!clock.empty()) add("GpuCoreClocks", "cycles", clock);
  if (platform.generation == Generation::xe2) {
    add("GPU_BUSY", "percent", "PEC 32 READ 100 UMUL $GpuCoreClocks FDIV");
    add("XVE_INST_ISSUED_ALL", "events", "PEC 21 READ");
    return set;
  }
  if (!clock.empty()) {
    add("GpuBusy", "percent",
        fmt::format("A {} READ 100 UMUL $GpuCoreClocks FDIV", is_haswell ? 41 : 0));
  }
  std::size_t index = 0;
  for (const std::string_view stage : {"Vs", "Hs", "Ds", "Cs", "Gs", "Ps"}) {
    index += is_haswell ? 5 : 1;
    // Some DG2 chips count the other stages elsewhere.
    if (platform.chipset == "ACM" && stage != "Cs") continue;
    add(fmt::format("{}Threads", stage), "threads", fmt::format("A {} READ", index));
  }
  return set;
}

}  // namespace accelstat::oa
