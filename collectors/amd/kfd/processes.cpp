#include "collectors/amd/kfd/processes.hpp"

#include <algorithm>

#include "collectors/host/sysfs/files.hpp"
#include "common/base/text.hpp"

namespace accelstat::kfd {
namespace {

/// No GPU has as many compute units.
constexpr std::uint64_t kMostUnits = 65535;
/// A count that has gone below 0 is printed as more than this.
constexpr std::uint64_t kMostVram = std::uint64_t{1} << 50;
constexpr std::string_view kComputeQueue = "0";  // of enum kfd_queue_type

}  // namespace

std::filesystem::path ProcessFolders::stats_of(std::uint64_t pid, std::uint64_t id) const {
  return folder_ / fmt::format("{}/stats_{}", pid, id);
}

Pids ProcessFolders::list() const {
  Pids pids;
  for (const auto& folder : sysfs::entries(folder_)) {
    const auto pid = parse_decimal(folder.filename().native());
    const auto has_open = [&](std::uint64_t id) {
      return sysfs::inode(stats_of(*pid, id)).has_value();
    };
    if (pid && (ids_.empty() || std::ranges::any_of(ids_, has_open))) pids.insert(*pid);
  }
  return pids;
}

Pids ProcessFolders::with_compute_queues(const Pids& pids) const {
  const auto computes_here = [&](const std::filesystem::path& queue) {
    const auto id = parse_decimal(sysfs::attribute(queue / "gpuid"));
    return id && std::ranges::count(ids_, *id) > 0 &&
           sysfs::attribute(queue / "type") == kComputeQueue;
  };
  Pids found;
  for (const std::uint64_t pid : pids) {
    const auto queues = sysfs::entries(folder_ / std::to_string(pid) / "queues");
    if (std::ranges::any_of(queues, computes_here)) found.insert(pid);
  }
  return found;
}

std::uint64_t ProcessFolders::vram_bytes(std::uint64_t pid) const {
  std::uint64_t sum = 0;
  for (const std::uint64_t id : ids_) {
    const std::string text =
        sysfs::attribute(fmt::format("{}/{}/vram_{}", folder_.native(), pid, id));
    const std::uint64_t bytes = parse_decimal(text).value_or(0);
    sum += bytes <= kMostVram ? bytes : 0;
  }
  return sum;
}

ProcessFolders::Occupancy ProcessFolders::occupancy(const Pids& pids) const {
  Occupancy found;
  for (const std::uint64_t pid : pids) {
    for (const std::uint64_t id : ids_) {
      const auto units = parse_decimal(sysfs::attribute(stats_of(pid, id) / "cu_occupancy"));
      found.is_known = found.is_known || units;
      if (units > 0U && units <= kMostUnits) found.units[pid] += *units;
    }
  }
  return found;
}

}  // namespace accelstat::kfd
