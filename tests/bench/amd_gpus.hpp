#pragma once

#include <fmt/core.h>

#include "collectors/simulated/machine.hpp"
#include "tests/support/files.hpp"

namespace accelstat::bench {

inline constexpr int kNodeGpus = 8;

/// With memory, sensors and KFD's topology.
inline void add_amd_gpus(simulated::Machine& machine) {
  for (int number = 0; number < kNodeGpus; ++number) {
    const simulated::Machine::Gpu gpu{fmt::format("0000:0{}:00.0", number + 1), "amdgpu", number,
                                      0x1002, 0x74a1};
    machine.plug(gpu);
    for (const char* name : {"gpu_busy_percent", "mem_info_vram_used", "mem_info_vram_total",
                             "mem_info_gtt_used", "mem_info_gtt_total"})
      machine.set_attribute(gpu, name, "100");
    machine.set_attribute(gpu, "hwmon/hwmon0/name", "amdgpu");
    for (const std::string name : {"power1_average", "freq1_input", "temp1_input", "temp2_input"})
      machine.set_attribute(gpu, "hwmon/hwmon0/" + name, "50000");
    const auto entry =
        machine.host().sysfs / fmt::format("class/kfd/kfd/topology/nodes/{}", number);
    test::write_file(entry / "gpu_id", std::to_string(500 + number));
    test::write_file(entry / "properties",
                     fmt::format("location_id {}\ndomain 0\n", (number + 1) << 8));
  }
}

}  // namespace accelstat::bench
