#include "collectors/drm/fdinfo/regions.hpp"

#include <algorithm>

#include "common/base/text.hpp"

namespace accelstat::fdinfo {
namespace {

/// From the best. Several may state the same bytes of a region.
constexpr std::array<std::string_view, 3> kMemoryPrefixes{"drm-resident-", "drm-memory-",
                                                          "drm-total-"};
/// No client holds as much, and sums of such figures cannot wrap.
constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 50;
constexpr std::size_t kMostRegions = 32;

/// Null for a region that is left out, such as i915's stolen-system0 or amdgpu's gds.
std::uint64_t HeldMemory::* place_of(std::string_view region) {
  region = region.substr(0, region.find_last_not_of("0123456789") + 1);
  if (region == "vram" || region == "local") return &HeldMemory::device;
  if (region == "gtt" || region == "cpu" || region == "system" || region == "memory")
    return &HeldMemory::host;
  return nullptr;
}

}  // namespace

bool Regions::add(std::string_view key, std::string_view value) {
  if (key.ends_with("-internal-alloc") || key.ends_with("-external-alloc")) {
    allocated_ = allocated_.value_or(0) + bytes_in(key, value).value_or(0);
    return true;
  }
  for (std::size_t rank = 0; rank < kMemoryPrefixes.size(); ++rank) {
    if (!key.starts_with(kMemoryPrefixes.at(rank))) continue;
    const std::string_view region = key.substr(kMemoryPrefixes.at(rank).size());
    if (place_of(region) == nullptr) return !key.starts_with("drm-total-cycles-");
    if (const auto bytes = bytes_in(key, value)) set({region, rank, *bytes});
    return true;
  }
  return false;
}

/// The kernel picks the largest unit that divides a value, so a key's unit changes between reads.
std::optional<std::uint64_t> Regions::bytes_in(std::string_view key, std::string_view value) {
  const auto number = parse_decimal(take_word(value));
  for (const auto& [unit, shift] : {std::pair{"", 0U}, {"KiB", 10U}, {"MiB", 20U}}) {
    if (number && trim(value) == unit && *number <= kMostBytes >> shift) return *number << shift;
  }
  bad_key_ = key;
  return std::nullopt;
}

void Regions::set(Region region) {
  const auto known = std::ranges::find(regions_, region.name, &Region::name);
  if (known == regions_.end()) {
    if (regions_.size() < kMostRegions) regions_.push_back(region);
  } else if (region.rank < known->rank) {
    *known = region;
  }
}

Result<std::optional<HeldMemory>> Regions::held() const {
  if (!bad_key_.empty()) {
    return fail(Reason::corrupt, "fdinfo's {} is not a number of bytes, KiB or MiB",
                bad_key_.substr(0, 80));
  }
  // amdxdna's total has its heap's buffers twice.
  if (allocated_) return HeldMemory{.host = *allocated_};
  if (regions_.empty()) return std::nullopt;
  HeldMemory held;
  for (const Region& region : regions_) {
    if (const auto place = place_of(region.name)) held.*place += region.bytes;
  }
  return held;
}

}  // namespace accelstat::fdinfo
