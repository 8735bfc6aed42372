// NVML's calls for energy, vitals and events. These files of $STAND_IN_NVML drive them:
//   millijoules-GPU   the energy counter. Else it counts 100 W from the year's start
//   milliwatts-GPU, degrees-GPU, megahertz-GPU
//   field-ID-GPU      of the fields 3, 4, 74 and 75. Else 0
//   xids-GPU          their codes. A set gets those that are added after its registration
//   refuse-WHAT       also energy, power, temperature, clock, events or field-ID

#include <algorithm>
#include <iterator>

#include "tests/stand_ins/nvml_state.hpp"

using namespace stand_in;  // NOLINT(google-build-using-namespace)

namespace {

constexpr int kTimeout = 10;
constexpr std::uint64_t kXidEvents = 8;

std::vector<std::uint64_t> numbers_in(const std::string& name, Device device) {
  std::ifstream file{path_of(name + "-" + std::to_string(device % 256))};
  return {std::istream_iterator<std::uint64_t>{file}, {}};
}

std::uint64_t number_in(const std::string& name, Device device, std::uint64_t otherwise) {
  const auto numbers = numbers_in(name, device);
  return numbers.empty() ? otherwise : numbers.front();
}

/// A MIG device has no sensors of its own.
int check_whole(Device device, const std::string& what) {
  return device >= kMigStep ? kBadArgument : check(device, what);
}

/// How many Xids of each GPU are past.
using EventSet = std::map<Device, std::size_t>;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
STAND_IN_EXPORT int nvmlDeviceGetTotalEnergyConsumption(Device device, std::uint64_t* energy) {
  constexpr std::uint64_t kYear = 365ULL * 24 * 3600 * 1'000'000;
  *energy = number_in("millijoules", device, date_now() % kYear / 10);
  return check_whole(device, "energy");
}

STAND_IN_EXPORT int nvmlDeviceGetPowerUsage(Device device, unsigned* power) {
  *power = number_in("milliwatts", device, 100'000);
  return check_whole(device, "power");
}

STAND_IN_EXPORT int nvmlDeviceGetTemperature(Device device, int sensor, unsigned* degrees) {
  *degrees = number_in("degrees", device, 41);
  return sensor != 0 ? kBadArgument : check_whole(device, "temperature");
}

/// The other clocks are those of graphics, memory and video.
STAND_IN_EXPORT int nvmlDeviceGetClockInfo(Device device, int clock, unsigned* megahertz) {
  *megahertz = clock == 1 ? number_in("megahertz", device, 1410) : 1215;
  return clock > 3 ? kBadArgument : check_whole(device, "clock");
}

STAND_IN_EXPORT int nvmlDeviceGetFieldValues(Device device, int count, Struct<40>* fields) {
  if (const int status = check_whole(device, "fields")) return status;
  for (Struct<40>* field = fields; field != fields + count; ++field) {
    const auto id = field->get<unsigned>(0);
    const std::string name = "field-" + std::to_string(id);
    const bool is_known = id == 3 || id == 4 || id == 74 || id == 75;
    field->put(24, 3).put(28, is_known ? refusal_of(name) : kNotSupported);
    field->put(32, number_in(name, device, 0));
  }
  return 0;
}

STAND_IN_EXPORT int nvmlEventSetCreate(EventSet** set) {
  if (const std::lock_guard lock{state.mutex}; state.sessions == 0) return kUninitialized;
  *set = new EventSet;  // NOLINT(*-owning-memory)
  return 0;
}

STAND_IN_EXPORT int nvmlEventSetFree(EventSet* set) {
  if (const std::lock_guard lock{state.mutex}; state.sessions == 0) return kUninitialized;
  delete set;  // NOLINT(*-owning-memory)
  return 0;
}

STAND_IN_EXPORT int nvmlDeviceRegisterEvents(Device device, std::uint64_t kinds, EventSet* set) {
  if (const int status = check_whole(device, "events")) return status;
  if ((kinds & kXidEvents) != 0) set->emplace(device, numbers_in("xids", device).size());
  return 0;
}

STAND_IN_EXPORT int nvmlEventSetWait_v2(EventSet* set, Struct<32>* event, unsigned /*timeout*/) {
  for (auto& [device, past] : *set) {
    const auto codes = numbers_in("xids", device);
    if (past >= codes.size()) continue;
    *event = Struct<32>{}.put(0, device).put(8, kXidEvents).put(16, codes.at(past++)).put(24, -1L);
    return 0;
  }
  return kTimeout;
}
// NOLINTEND(readability-identifier-naming)
