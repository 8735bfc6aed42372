#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>

namespace accelstat::test {

struct TableFigures {
  std::uint64_t joules = 0;
  std::uint32_t ticks = 0;
  std::uint32_t at_power_limit = 0;
  std::uint32_t at_thermal_limit = 0;
};

/// amdgpu's gpu_metrics of the versions 1.4 to 1.9, by kgd_pp_interface.h and smu_cmn.h of Linux.
/// Every other field is all ones.
inline std::string gpu_metrics_table(std::uint8_t revision, const TableFigures& figures) {
  struct Layout {
    std::size_t size, energy, ticks;
  };
  constexpr std::array<Layout, 6> kLayouts{
      {{288, 24, 0}, {360, 88, 0}, {1664, 16, 32}, {2208, 24, 40}, {3872, 24, 40}, {8, 0, 0}}};
  const Layout layout = kLayouts.at(revision - 4);
  std::string table(layout.size, '\xff');
  const auto put = [&](std::size_t at, auto value) {
    std::memcpy(&table.at(at), &value, sizeof value);
  };
  const auto list = [&](std::uint64_t id, std::uint64_t type, auto values) {
    const std::size_t at = table.size();
    table.resize(at + 8 + sizeof values);
    put(at, (type << 20U) | (id << 10U) | values.size());
    put(at + 8, values);
  };
  if (layout.energy != 0) put(layout.energy, figures.joules << 16U);
  if (layout.ticks != 0)
    put(layout.ticks,
        std::array{figures.ticks, UINT32_MAX, figures.at_power_limit, figures.at_thermal_limit});
  if (revision == 9) {
    put(4, 5);
    list(0, 2, std::array<std::uint16_t, 3>{40, 41, 42});
    list(7, 6, std::array{figures.joules << 16U});
    list(9, 4, std::array{figures.ticks});
    list(11, 4, std::array{figures.at_power_limit});
    list(12, 4, std::array{figures.at_thermal_limit});
  }
  put(0, static_cast<std::uint16_t>(table.size()));
  put(2, std::array<std::uint8_t, 2>{1, revision});
  return table;
}

}  // namespace accelstat::test
