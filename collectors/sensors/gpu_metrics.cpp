#include "collectors/sensors/gpu_metrics.hpp"

#include <array>
#include <limits>

namespace accelstat::sensors {
namespace {

/// Where the figures are; 0 for none.
struct Offsets {
  std::size_t energy = 0;
  std::size_t ticks = 0;
  std::size_t power = 0;
  std::size_t thermal = 0;
};

/// By revision, of the format of discrete GPUs. The next one lists its own.
constexpr std::array<Offsets, 9> kFixedOffsets{
    {{}, {}, {}, {}, {24}, {88}, {16, 32, 40, 44}, {24, 40, 48, 52}, {24, 40, 48, 52}}};

/// Each entry is a word that describes it, and then its values.
Result<Offsets> listed_offsets(Bytes bytes) {
  constexpr std::size_t kFirstEntry = 8;
  const Failure cut_short = fail(Reason::corrupt, "its list of figures is cut short");
  if (bytes.size() < kFirstEntry) return cut_short;
  Offsets offsets;
  std::size_t at = kFirstEntry;
  for (auto left = load<std::int32_t>(bytes.data() + 4); left > 0; --left) {
    if (at + sizeof(std::uint64_t) > bytes.size()) return cut_short;
    const auto entry = load<std::uint64_t>(bytes.data() + at);
    const std::uint64_t count = entry & 0x3FFU;
    const std::uint64_t id = (entry >> 10U) & 0x3FFU;
    const std::uint64_t type = (entry >> 20U) & 0xFU;
    if (type > 7) return fail(Reason::corrupt, "a figure has the unknown type {}", type);
    const std::size_t width = std::size_t{1} << (type / 2);
    at += sizeof entry;
    if (count > 0 && width == 8 && id == 7) offsets.energy = at;
    // Of a wider count, the low half comes first and is enough.
    if (count > 0 && width >= 4 && id == 9) offsets.ticks = at;
    if (count > 0 && width >= 4 && id == 11) offsets.power = at;
    if (count > 0 && width >= 4 && id == 12) offsets.thermal = at;
    at += count * width;
  }
  return offsets;
}

/// All ones means that it is not available.
template <class Value>
std::optional<Value> figure_at(Bytes bytes, std::size_t offset) {
  if (offset == 0 || offset + sizeof(Value) > bytes.size()) return std::nullopt;
  const auto value = load<Value>(bytes.data() + offset);
  return value != std::numeric_limits<Value>::max() ? std::optional{value} : std::nullopt;
}

}  // namespace

Result<GpuMetrics> parse_gpu_metrics(Bytes bytes) {
  if (bytes.empty()) return fail(Reason::unsupported, "it is empty");
  if (bytes.size() < 4) return fail(Reason::corrupt, "it is shorter than its header");
  const auto format = load<std::uint8_t>(bytes.data() + 2);
  const auto revision = load<std::uint8_t>(bytes.data() + 3);
  bytes = bytes.first(std::min<std::size_t>(bytes.size(), load<std::uint16_t>(bytes.data())));
  if (format == 2 || format == 3) return GpuMetrics{.is_integrated = true};
  if (format != 1 || revision > kFixedOffsets.size())
    return fail(Reason::unsupported, "its version {}.{} is not known", format, revision);
  const Result<Offsets> offsets =
      revision < kFixedOffsets.size() ? kFixedOffsets.at(revision) : listed_offsets(bytes);
  return offsets.map([&](const Offsets& at) {
    GpuMetrics metrics{.ticks = figure_at<std::uint32_t>(bytes, at.ticks),
                       .ticks_at_power_limit = figure_at<std::uint32_t>(bytes, at.power),
                       .ticks_at_thermal_limit = figure_at<std::uint32_t>(bytes, at.thermal)};
    if (const auto energy = figure_at<std::uint64_t>(bytes, at.energy))  // in 2^-16 J
      metrics.microjoules = static_cast<std::uint64_t>((__uint128_t{*energy} * 1'000'000) >> 16U);
    return metrics;
  });
}

}  // namespace accelstat::sensors
