#include "collectors/drm/oa/properties.hpp"

#include <algorithm>
#include <bit>
#include <initializer_list>

namespace accelstat::oa {
namespace {

constexpr std::size_t kMostSlices = 8;
constexpr std::size_t kMostSubslices = 64;

struct TopologyHeader {
  std::uint16_t flags, slices, subslices, eus;
  std::uint16_t subslice_offset, subslice_stride, eu_offset, eu_stride;
};

/// From DG2 on, the drivers show one slice with all Xe cores. The hardware has four in each.
std::vector<std::uint64_t> real_slices(const Chip& chip, const Topology& topology) {
  std::vector<std::uint64_t> slices = topology.subslices;
  if (chip.platform.generation >= Generation::xe_hpg && slices.size() == 1) {
    slices.clear();
    for (std::uint64_t cores = topology.subslices[0]; cores != 0; cores >>= 4) {
      slices.push_back(cores & 0xf);
    }
  }
  slices.resize(std::max(slices.size(), kMostSlices));
  return slices;
}

/// Intel's files have several names for one thing.
void set(Chip& chip, std::initializer_list<std::string> names, std::uint64_t value) {
  for (const std::string& name : names) chip.properties[name] = value;
}

std::uint64_t count_of(std::uint64_t mask) {
  return static_cast<std::uint64_t>(std::popcount(mask));
}

}  // namespace

Result<Topology> parse_i915_topology(Bytes bytes) {
  if (bytes.size() < sizeof(TopologyHeader)) return fail(Reason::corrupt, "topology is too short");
  const auto header = load<TopologyHeader>(bytes.data());
  if (header.slices > kMostSlices || header.subslices > kMostSubslices || header.eus > 64) {
    return fail(Reason::corrupt, "topology has {} slices of {} subslices of {} EUs: too many",
                header.slices, header.subslices, header.eus);
  }
  const Bytes masks = bytes.subspan(sizeof header);
  bool fits = true;
  const auto mask_at = [&](std::size_t offset, std::size_t bits) {
    std::uint64_t mask = 0;
    fits = fits && offset + ((bits + 7) / 8) <= masks.size();
    for (std::size_t bit = 0; fits && bit < bits; ++bit) {
      mask |= std::uint64_t{(load<std::uint8_t>(&masks[offset + (bit / 8)]) >> (bit % 8)) & 1U}
              << bit;
    }
    return mask;
  };

  Topology topology{std::vector<std::uint64_t>(header.slices)};
  for (std::size_t slice = 0; slice < header.slices; ++slice) {
    if ((mask_at(0, header.slices) >> slice & 1) == 0) continue;
    topology.subslices[slice] =
        mask_at(header.subslice_offset + (slice * header.subslice_stride), header.subslices);
    for (std::size_t subslice = 0; subslice < header.subslices; ++subslice) {
      if ((topology.subslices[slice] >> subslice & 1) == 0) continue;
      const std::size_t index = (slice * header.subslices) + subslice;
      topology.eus += count_of(mask_at(header.eu_offset + (index * header.eu_stride), header.eus));
    }
  }
  if (!fits) return fail(Reason::corrupt, "topology has masks that lie beyond its end");
  return topology;
}

std::string i915_topology_of(const Topology& topology) {
  std::uint64_t slice_mask = 0;
  std::uint64_t any_subslice = 1;
  std::uint64_t subslices_left = 0;
  for (std::size_t slice = 0; slice < topology.subslices.size(); ++slice) {
    if (topology.subslices[slice] != 0) slice_mask |= std::uint64_t{1} << slice;
    any_subslice |= topology.subslices[slice];
    subslices_left += count_of(topology.subslices[slice]);
  }
  const auto slices = static_cast<std::uint16_t>(topology.subslices.size());
  const auto subslices = static_cast<std::uint16_t>(std::bit_width(any_subslice));
  // IGT has room for no wider masks than these.
  const auto stride = static_cast<std::uint16_t>((subslices + 7) / 8);
  const auto eu_offset = static_cast<std::uint16_t>(1 + (stride * slices));
  std::string bytes = bytes_of(TopologyHeader{0, slices, subslices, 16, 1, stride, eu_offset, 2},
                               static_cast<std::uint8_t>(slice_mask));
  for (const std::uint64_t mask : topology.subslices) bytes.append(bytes_of(mask), 0, stride);
  std::uint64_t eus_left = topology.eus;
  for (const std::uint64_t mask : topology.subslices) {
    for (std::size_t subslice = 0; subslice < subslices; ++subslice) {
      const bool is_there = (mask >> subslice & 1) != 0 && subslices_left > 0;
      const std::uint64_t eus = is_there ? eus_left / subslices_left-- : 0;
      eus_left -= eus;
      bytes.append(bytes_of((std::uint64_t{1} << std::min<std::uint64_t>(eus, 16)) - 1), 0, 2);
    }
  }
  bytes.resize((bytes.size() + 7) / 8 * 8);
  return bytes;
}

Result<Chip> make_chip(std::uint32_t pci_id, std::uint64_t revision, std::uint64_t timer_hertz) {
  const auto platform = platform_of(pci_id);
  if (!platform) return Failure{platform.error()};
  if (timer_hertz < 1000 || timer_hertz > 1'000'000'000) {
    return fail(Reason::corrupt, "the OA timer cannot run at {} Hz", timer_hertz);
  }
  Chip chip{*platform, timer_hertz, {}, pci_id};
  set(chip, {"GpuTimestampFrequency"}, timer_hertz);
  set(chip, {"SkuRevisionId"}, revision);
  set(chip, {"EuThreadsCount", "VectorEngineThreadsCount"}, platform->threads_per_eu);
  set(chip, {"QueryMode"}, 0);
  return chip;
}

void add_topology(Chip& chip, const Topology& topology) {
  chip.topology = topology;
  const std::size_t bits_per_slice = chip.platform.generation >= Generation::gen11 ? 8 : 3;
  std::uint64_t subslices = 0;
  for (std::size_t slice = 0; slice < topology.subslices.size(); ++slice) {
    subslices |= topology.subslices[slice] << (slice * bits_per_slice);
  }
  set(chip, {"SubsliceMask", "DualSubsliceMask", "XeCoreMask"}, subslices);
  set(chip, {"EuSubslicesTotalCount", "EuDualSubslicesTotalCount", "XeCoreTotalCount"},
      count_of(subslices));
  set(chip, {"EuCoresTotalCount", "VectorEngineTotalCount"}, topology.eus);
  for (std::size_t core = 0; core < kMostSubslices; ++core) {
    set(chip, {fmt::format("GtXeCore{}", core)}, subslices >> core & 1);
  }

  const std::vector<std::uint64_t> slices = real_slices(chip, topology);
  std::uint64_t slice_mask = 0;
  for (std::size_t slice = 0; slice < slices.size(); ++slice) {
    const std::uint64_t is_there = slices[slice] != 0 ? 1 : 0;
    slice_mask |= is_there << slice;
    set(chip, {fmt::format("GtSlice{}", slice)}, is_there);
    for (std::size_t core = 0; core < 8; ++core) {
      set(chip,
          {fmt::format("GtSlice{}XeCore{}", slice, core),
           fmt::format("GtSlice{}DualSubslice{}", slice, core)},
          slices[slice] >> core & 1);
    }
  }
  set(chip, {"SliceMask"}, slice_mask);
  set(chip, {"EuSlicesTotalCount", "SliceTotalCount"}, count_of(slice_mask));
}

}  // namespace accelstat::oa
