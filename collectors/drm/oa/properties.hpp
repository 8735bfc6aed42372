#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "collectors/drm/oa/platform.hpp"
#include "common/base/bytes.hpp"
#include "common/base/result.hpp"

namespace accelstat::oa {

/// The facts about a device that Intel's equations call $NAME, by NAME.
using Properties = std::map<std::string, std::uint64_t, std::less<>>;

/// Which parts of a GPU are there. Intel's later name for a subslice is Xe core.
struct Topology {
  std::vector<std::uint64_t> subslices{};  ///< a mask for each slice
  std::uint64_t eus = 0;
};

/// From the answer to i915's topology query, which recordings hold too.
Result<Topology> parse_i915_topology(Bytes bytes);
/// The other way. Its EUs are spread evenly over the subslices.
std::string i915_topology_of(const Topology& topology);

/// What the driver or a recording says of a GPU.
struct Chip {
  Platform platform;
  std::uint64_t timer_hertz = 0;
  Properties properties{};
  std::uint32_t pci_id = 0;
  Topology topology{};
};

/// Fails for a chip that is not known, and for a timer that cannot be.
Result<Chip> make_chip(std::uint32_t pci_id, std::uint64_t revision, std::uint64_t timer_hertz);
void add_topology(Chip& chip, const Topology& topology);

}  // namespace accelstat::oa
