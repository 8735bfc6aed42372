#pragma once

#include "collectors/host/sysfs/files.hpp"
#include "collectors/host/sysfs/gpu.hpp"
#include "collectors/sink.hpp"

namespace accelstat::host {

/// amdgpu's own figures, for `fdinfo` and for `kfd`, since either may run alone. The driver answers
/// from its books, and does not wake the GPU.
class AmdgpuMemory {
 public:
  explicit AmdgpuMemory(const Gpu& gpu)
      : prefix_(gpu.driver == "amdgpu" ? gpu.folder.native() + "/mem_info_" : "") {}

  void report(Sink& sink) {
    Memory* memory = sink.memory();
    if (memory == nullptr || prefix_.empty() || memory->has_own_figures()) return;
    for (auto& [kind, name, capacity] : regions_) {
      if (const auto bytes = read(sink, name, "used")) memory->set_used({kind}, *bytes);
      // It changes only when the driver is bound anew, and the collector is then replaced.
      if (!capacity) capacity = read(sink, name, "total");
      if (capacity) memory->set_capacity({kind}, *capacity);
    }
  }

 private:
  struct Region {
    MemoryKind kind;
    std::string_view name;
    std::optional<std::uint64_t> capacity{};
  };

  std::optional<std::uint64_t> read(Sink& sink, std::string_view region,
                                    std::string_view figure) const {
    const auto bytes = sysfs::number(fmt::format("{}{}_{}", prefix_, region, figure));
    if (!bytes && bytes.error().reason != Reason::absent)
      sink.health().missing("memory", bytes.error());
    return bytes ? std::optional{*bytes} : std::nullopt;
  }

  std::string prefix_;  ///< empty for another driver
  std::array<Region, 2> regions_{{{MemoryKind::device, "vram"}, {MemoryKind::host, "gtt"}}};
};

}  // namespace accelstat::host
