#include "collectors/drm/oa/recording_writer.hpp"

#include "collectors/drm/oa/options.hpp"
#include "collectors/drm/oa/recording_format.hpp"

namespace accelstat::oa {
namespace {

bool needs_xe_format(const Platform& platform) { return i915_number_of(platform.format()) == 0; }

DeviceRecord device_record(const Metrics& metrics) {
  const Chip& chip = metrics.chip();
  const auto property = [&](std::string_view name) {
    const auto found = chip.properties.find(name);
    return found != chip.properties.end() ? static_cast<std::uint32_t>(found->second) : 0;
  };
  const Format format = chip.platform.format();
  DeviceRecord device{};
  device.timer_hertz = chip.timer_hertz;
  device.pci_id = chip.pci_id;
  device.revision = property("SkuRevisionId");
  device.least_hertz = property("GpuMinFrequency");
  device.most_hertz = property("GpuMaxFrequency");
  device.format = needs_xe_format(chip.platform) ? xe_number_of(format) : i915_number_of(format);
  // IGT's reader crashes on a name that it does not know. Our GUID tells that ours is only a part.
  const MetricSet& set = metrics.set();
  const std::string_view name = set.guid == kBuiltInGuid ? Options::kUsualSet : set.name;
  name.copy(device.set_name.data(), device.set_name.size() - 1);
  set.guid.copy(device.set_guid.data(), device.set_guid.size() - 1);
  return device;
}

}  // namespace

RecordingWriter::RecordingWriter(const Metrics& metrics)
    : platform_(metrics.chip().platform),
      timer_hertz_(metrics.chip().timer_hertz),
      time_(time_field(platform_.format())) {
  write(RecordType::version, bytes_of(std::uint64_t{1}));
  write(RecordType::device, bytes_of(device_record(metrics)));
  write(RecordType::topology, i915_topology_of(metrics.chip().topology));
}

void RecordingWriter::write(RecordType type, Bytes payload) {
  unsent_ += bytes_of(needs_xe_format(platform_) ? xe_type_of(type) : type, std::uint16_t{0},
                      static_cast<std::uint16_t>(RecordSplitter::kHeaderSize + payload.size()));
  unsent_.append(payload.begin(), payload.end());
}

void RecordingWriter::add(RecordType type, Bytes payload) {
  write(type, payload);
  if (type != RecordType::sample || payload.size() != size_of(platform_.format())) return;
  const std::uint64_t ticks = value_in(payload.data(), time_);
  last_report_ =
      first_report_ ? last_report_ + static_cast<std::uint32_t>(ticks - last_report_) : ticks;
  if (!first_report_) first_report_ = ticks;
}

void RecordingWriter::correlate(Time time, std::uint32_t ticks) {
  if (!first_report_) return;
  const auto ahead = static_cast<std::int32_t>(ticks - static_cast<std::uint32_t>(last_report_));
  const std::uint64_t now = last_report_ + static_cast<std::uint64_t>(std::max(ahead, 0)) + 2;
  if (last_point_ && now < *last_point_ + 2) return;
  const auto write_point = [&](std::uint64_t point) {
    const auto age_ns =
        static_cast<std::uint64_t>(Whole{now - point} * 1'000'000'000 / timer_hertz_);
    // Points are on the command streamer's timer, which IGT takes to be half as fast on these.
    const unsigned shift = platform_.generation == Generation::xe_hpg ? 1 : 0;
    write(RecordType::correlation, bytes_of(growth(age_ns, nanoseconds_of(time)), point >> shift));
    last_point_ = point;
  };
  if (!last_point_) write_point(growth(2, *first_report_));
  // IGT compares only 32 bits, so no two neighbours may have reports and a wrap between them.
  if (const std::uint64_t wrap = now >> 32U << 32U; wrap > *last_point_) {
    write_point(wrap - 1);
    write_point(wrap);
  }
  if (now > *last_point_) write_point(now);
}

}  // namespace accelstat::oa
