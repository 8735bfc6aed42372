#include "collectors/drm/oa/platform.hpp"

#include <algorithm>
#include <array>

namespace accelstat::oa {
namespace {

struct Range {
  std::uint32_t first;
  std::uint32_t last;
  Platform platform;
};

using enum Generation;

// After the kernel's include/drm/intel/pciids.h. The first match counts.
// clang-format off
constexpr std::array kRanges{
    Range{0x0a84, 0x0a84, {"Broxton", "BXT", gen9, 6}},
    Range{0x1a84, 0x1a85, {"Broxton", "BXT", gen9, 6}},
    Range{0x5a84, 0x5a85, {"Broxton", "BXT", gen9, 6}},
    Range{0x0400, 0x04ff, {"Haswell", "HSW", haswell, 7}},
    Range{0x0a00, 0x0aff, {"Haswell", "HSW", haswell, 7}},
    Range{0x0c00, 0x0dff, {"Haswell", "HSW", haswell, 7}},
    Range{0x1600, 0x16ff, {"Broadwell", "BDW", gen8, 7}},
    Range{0x22b0, 0x22b3, {"Cherry View", "CHV", gen8, 7}},
    Range{0x1900, 0x19ff, {"Skylake", "SKL", gen9, 7}},
    Range{0x3184, 0x3185, {"Gemini Lake", "GLK", gen9, 6}},
    Range{0x87ca, 0x87ca, {"Coffee Lake", "CFL", gen9, 7}},
    Range{0x8700, 0x87ff, {"Kaby Lake", "KBL", gen9, 7}},
    Range{0x5900, 0x59ff, {"Kaby Lake", "KBL", gen9, 7}},
    Range{0x3e00, 0x3eff, {"Coffee Lake", "CFL", gen9, 7}},
    Range{0x9b00, 0x9bff, {"Comet Lake", "CFL", gen9, 7}},
    Range{0x8a00, 0x8aff, {"Ice Lake", "ICL", gen11, 7}},
    Range{0x4500, 0x45ff, {"Elkhart Lake", "EHL", gen11, 7}},
    Range{0x4e00, 0x4eff, {"Jasper Lake", "EHL", gen11, 7}},
    Range{0x9a00, 0x9aff, {"Tiger Lake", "TGL", gen12, 7}},
    Range{0x4c00, 0x4cff, {"Rocket Lake", "RKL", gen12, 7}},
    Range{0x4900, 0x49ff, {"DG1", "DG1", gen12, 7}},
    Range{0x4600, 0x46ff, {"Alder Lake", "ADL", gen12, 7}},
    Range{0xa700, 0xa7ff, {"Raptor Lake", "ADL", gen12, 7}},
    Range{0x5600, 0x56ff, {"DG2", "ACM", xe_hpg, 8}},
    Range{0x7d00, 0x7dff, {"Meteor Lake or Arrow Lake", "MTL", xe_hpg, 8}},
    Range{0xb640, 0xb640, {"Arrow Lake", "MTL", xe_hpg, 8}},
    Range{0x6400, 0x64ff, {"Lunar Lake", "LNL", xe2, 8}},
    Range{0xe200, 0xe2ff, {"Battlemage", "BMG", xe2, 8}},
    Range{0xb000, 0xb0ff, {"Panther Lake", "PTL", xe2, 10}},
};
// clang-format on

}  // namespace

Format Platform::format() const {
  if (generation == haswell) return Format::a45;
  if (generation < xe_hpg) return Format::a32u40;
  return generation == xe_hpg ? Format::a24u40 : Format::pec64;
}

Result<Platform> platform_of(std::uint32_t pci_id) {
  const auto* found = std::ranges::find_if(
      kRanges, [&](const Range& range) { return range.first <= pci_id && pci_id <= range.last; });
  if (found != kRanges.end()) return found->platform;
  return fail(Reason::unsupported,
              "the OA unit of the GPU with PCI id {:#06x} is not known; accelstat knows Haswell to "
              "Panther Lake",
              pci_id);
}

}  // namespace accelstat::oa
