#pragma once

#include "collectors/host/sysfs/gpu.hpp"
#include "collectors/sink.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::host {

/// amdgpu's own figures, for `fdinfo` and for `kfd`, since either may run alone. The driver answers
/// from its books, and does not wake the GPU.
inline void report_amdgpu_memory(Sink& sink, const Gpu& gpu) {
  Memory* memory = sink.memory();
  if (memory == nullptr || gpu.driver != "amdgpu") return;
  const auto read = [&](std::string_view region, std::string_view figure) {
    const auto path = gpu.folder / fmt::format("mem_info_{}_{}", region, figure);
    const auto text = read_file(path, 4096);
    const auto bytes = text ? parse_decimal(trim(*text)) : std::nullopt;
    if (text && !bytes) {
      sink.health().missing("memory", {Reason::corrupt, path.native() + ": is no number"});
    } else if (!text && text.error().reason != Reason::absent) {
      sink.health().missing("memory", text.error());
    }
    return bytes;
  };
  for (const auto& [kind, region] :
       {std::pair{MemoryKind::device, "vram"}, {MemoryKind::host, "gtt"}}) {
    if (const auto bytes = read(region, "used")) memory->set_used({kind}, *bytes);
    if (const auto bytes = read(region, "total")) memory->set_capacity({kind}, *bytes);
  }
}

}  // namespace accelstat::host
