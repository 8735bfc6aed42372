#include "collectors/sensors/hwmon.hpp"

#include "collectors/host/sysfs/files.hpp"
#include "common/base/text.hpp"

namespace accelstat::sensors {
namespace {

namespace fs = std::filesystem;

/// Its PCI id. It has CPU cores in its socket, yet reports as a discrete GPU does.
constexpr std::string_view kMi300a = "0x74a0";

Hwmon describe_hwmon(const fs::path& folder) {
  Hwmon hwmon{folder};
  for (const fs::path& file : sysfs::entries(folder)) {
    const std::string name = file.filename();
    const std::string channel = name.substr(0, name.find('_'));
    if (name == "power1_average") hwmon.power = file;
    if (!name.ends_with("_input")) continue;
    const std::string label = sysfs::attribute(folder / (channel + "_label"));
    if (channel.starts_with("temp")) hwmon.temperatures[label.empty() ? channel : label] = file;
    if (channel == "freq1") hwmon.clock = file;
    if (channel == "power1" && hwmon.power.empty()) hwmon.power = file;
    if (channel == "energy1") hwmon.card_energy = file;
    if (channel == "energy2") hwmon.package_energy = file;
  }
  // No discrete GPU has the voltage of a north bridge.
  hwmon.is_integrated = sysfs::attribute(folder / "in1_label") == "vddnb";
  return hwmon;
}

}  // namespace

std::optional<Hwmon> find_hwmon(const host::Gpu& gpu) {
  if (gpu.driver != "amdgpu" && !gpu.is_intel()) return std::nullopt;
  for (const fs::path& folder : sysfs::entries(gpu.folder / "hwmon")) {
    // Others, such as i915_gt0, are its parts.
    if (sysfs::attribute(folder / "name") != gpu.driver) continue;
    Hwmon hwmon = describe_hwmon(folder);
    hwmon.is_integrated = hwmon.is_integrated || sysfs::attribute(gpu.folder / "device") == kMi300a;
    return hwmon;
  }
  return std::nullopt;
}

Result<std::string> read_sensor(const fs::path& file) {
  return sysfs::read(file).map_error([](Error error) {
    // Anyone may read these. amdgpu answers EPERM while its GPU is suspended or being reset.
    if (error.reason == Reason::denied) error.reason = Reason::busy;
    return error;
  });
}

Result<std::int64_t> read_value(const fs::path& file) {
  return read_sensor(file).and_then([&](const std::string& text) -> Result<std::int64_t> {
    if (const auto value = parse_digits<std::int64_t>(trim(text), 10)) return *value;
    return fail(Reason::corrupt, "{}: is not a number", file.native());
  });
}

}  // namespace accelstat::sensors
