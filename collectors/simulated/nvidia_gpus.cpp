#include "collectors/simulated/nvidia_gpus.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "collectors/cuda/nvml_interface.hpp"
#include "common/base/clock.hpp"
#include "common/base/text.hpp"

namespace accelstat::simulated::nvidia {
namespace {

using namespace nvml;  // NOLINT(*-using-namespace): this file answers its calls
using namespace std::chrono_literals;

constexpr std::array kWhole{
    Part{"GPU-de300000-0000-4000-8000-000000000000", kNoInstance, 7, 3100, 62'400, 88, 7}};
constexpr std::array kInstances{
    Part{"MIG-de300000-0000-4000-8000-000000000011", 1, 3, 3200, 31'700, 0, 0},
    Part{"MIG-de300000-0000-4000-8000-000000000015", 5, 2, 3300, 15'900, 55, 25},
    Part{"MIG-de300000-0000-4000-8000-000000000016", 6, 2, 3400, 15'900, 35, 20}};
constexpr std::array kGpus{
    Gpu{"0000:1a:00.0", kWhole[0].uuid, kWhole},
    Gpu{"0000:3d:00.0", "GPU-de300000-0000-4000-8000-000000000001", kInstances}};

constexpr Status kInvalidArgument = 2;
constexpr std::uint32_t kSlices = 7;
constexpr std::uint32_t kMultiprocessorsInSlice = 16;
constexpr std::uint64_t kSamplePeriod = 200'000;  ///< microseconds
constexpr std::uint64_t kKeptSamples = 60;
constexpr double kSwingSeconds = 7;  ///< for each radian
constexpr double kIdleWatts = 75;
constexpr double kWattsForEachPercent = 6;

/// What a handle points to. The part is null for a GPU itself.
struct Handle {
  const Gpu* gpu;
  const Part* part;

  [[nodiscard]] bool is_mig() const { return gpu->parts.size() > 1; }
  [[nodiscard]] std::span<const Part> parts() const {
    return part != nullptr ? std::span{part, 1} : gpu->parts;
  }
};

Device handle_at(std::size_t index) {
  static std::array<Handle, 5> handles{{{kGpus.data(), nullptr},
                                        {&kGpus[1], nullptr},
                                        {&kGpus[1], kInstances.data()},
                                        {&kGpus[1], &kInstances[1]},
                                        {&kGpus[1], &kInstances[2]}}};
  return &handles.at(index);
}

const Handle& of(Device device) { return *static_cast<const Handle*>(device); }

std::uint64_t date_now() {
  return static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() / 1us);
}

double uptime() { return seconds_of(Clock::now().time_since_epoch()); }

double angle_of(const Part& part, double seconds) { return (seconds / kSwingSeconds) + part.pid; }

double percent_at(const Part& part, double seconds) {
  return part.percent + (part.swing * std::sin(angle_of(part, seconds)));
}

double watts_of(const Gpu& gpu) {
  double watts = kIdleWatts;
  for (const Part& part : gpu.parts)
    watts += kWattsForEachPercent * percent_at(part, uptime()) * part.slices / kSlices;
  return watts;
}

/// The integral of watts_of().
double joules_of(const Gpu& gpu) {
  const double seconds = uptime();
  double joules = kIdleWatts * seconds;
  for (const Part& part : gpu.parts) {
    const double swung = part.swing * kSwingSeconds * (1 - std::cos(angle_of(part, seconds)));
    joules += kWattsForEachPercent * ((part.percent * seconds) + swung) * part.slices / kSlices;
  }
  return joules;
}

/// Those that the driver still has, after `since`.
std::vector<DeviceSample> samples_since(const Part& part, std::uint64_t since) {
  const std::uint64_t now = date_now();
  const std::uint64_t last = now / kSamplePeriod;
  std::vector<DeviceSample> samples;
  for (std::uint64_t at = std::max((since / kSamplePeriod) + 1, last + 1 - kKeptSamples);
       at <= last; ++at) {
    const double age = static_cast<double>(now - (at * kSamplePeriod)) / 1e6;
    samples.push_back(
        {at * kSamplePeriod, static_cast<std::uint32_t>(percent_at(part, uptime() - age)), 0});
  }
  return samples;
}

template <class T, class Value>
Status give(T* place, Value value) {
  *place = static_cast<T>(value);
  return kSuccess;
}

template <class Entry>
Status give_list(const std::vector<Entry>& list, Entry* entries, unsigned* count) {
  if (std::exchange(*count, static_cast<unsigned>(list.size())) < list.size())
    return kInsufficientSize;
  std::ranges::copy(list, entries);
  return kSuccess;
}

Status give_text(std::string_view text, char* place, unsigned size) {
  if (text.size() >= size) return kInsufficientSize;
  place[text.copy(place, size)] = '\0';
  return kSuccess;
}

void add_identities(Api& api) {
  api.init = api.shutdown = [] { return kSuccess; };
  api.error_string = [](Status) { return "the simulated driver refuses"; };
  api.get_count = [](unsigned* count) { return give(count, kGpus.size()); };
  api.get_by_index = [](unsigned index, Device* device) {
    return index < kGpus.size() ? give(device, handle_at(index)) : kInvalidArgument;
  };
  api.get_by_address = [](const char* address, Device* device) {
    const auto* gpu = std::ranges::find(kGpus, std::string_view{address}, &Gpu::address);
    return gpu == kGpus.end()
               ? kNotFound
               : give(device, handle_at(static_cast<std::size_t>(gpu - kGpus.begin())));
  };
  api.get_pci = [](Device device, Pci* pci) {
    *pci = {};
    return give(&pci->bus, parse_digits({of(device).gpu->address + 5, 2}, 16).value_or(0));
  };
  api.get_name = [](Device, char* name, unsigned size) {
    return give_text("Simulated H100", name, size);
  };
  api.get_uuid = [](Device device, char* uuid, unsigned size) {
    const auto& [gpu, part] = of(device);
    return give_text(part != nullptr ? part->uuid : gpu->uuid, uuid, size);
  };
  api.get_minor = [](Device device, unsigned* minor) {
    return give(minor, of(device).gpu - kGpus.data());
  };
}

void add_usage(Api& api) {
  api.get_samples = [](Device device, int unit, std::uint64_t since, int* type, unsigned* count,
                       DeviceSample* entries) {
    if (of(device).is_mig() || unit != kSmSamples) return kNotSupported;
    const auto samples = samples_since(of(device).parts().front(), since);
    *type = kUnsignedValue;
    return samples.empty() ? kNotFound : give_list(samples, entries, count);
  };
  api.get_utilization = [](Device device, ProcessSample* entries, unsigned* count,
                           std::uint64_t since) {
    if (of(device).is_mig()) return kNotSupported;
    const Part& part = of(device).parts().front();
    const auto samples = samples_since(part, since);
    if (samples.empty()) return kNotFound;
    std::size_t sum = 0;
    for (const DeviceSample& sample : samples) sum += sample.percent;
    const auto mean = static_cast<std::uint32_t>(sum / samples.size());
    return give_list<ProcessSample>({{part.pid, samples.back().date, mean, 0, 0, 0}}, entries,
                                    count);
  };
}

void add_memory(Api& api) {
  api.get_memory = [](Device device, MemoryInfo* info) {
    // The memory has eight parts, and an instance of three slices gets four.
    const Part* own = of(device).part;
    info->total = (own == nullptr ? 8 : (own->slices + 1) / 2 * 2) * (std::uint64_t{10} << 30U);
    info->free = info->total;
    for (const Part& part : of(device).parts()) info->free -= part.held_mebibytes << 20U;
    return kSuccess;
  };
  api.list_compute = [](Device device, unsigned* count, ProcessInfo* entries) {
    std::vector<ProcessInfo> list;
    for (const Part& part : of(device).parts())
      list.push_back({part.pid, part.held_mebibytes << 20U, part.instance, 0});
    return give_list(list, entries, count);
  };
}

void add_mig(Api& api) {
  api.get_mig_mode = [](Device device, unsigned* current, unsigned* pending) {
    return give(current, *pending = of(device).is_mig() ? kMigEnabled : 0);
  };
  api.get_most_mig_devices = [](Device, unsigned* most) { return give(most, kSlices); };
  api.get_mig_device = [](Device device, unsigned index, Device* found) {
    return of(device).is_mig() && index < kInstances.size()
               ? give(found, handle_at(kGpus.size() + index))
               : kNotFound;
  };
  api.get_instance_id = [](Device device, unsigned* id) {
    return of(device).part == nullptr ? kNotSupported : give(id, of(device).part->instance);
  };
  api.get_attributes = [](Device device, Attributes* attributes) {
    if (of(device).part == nullptr) return kNotSupported;
    const std::uint32_t slices = of(device).part->slices;
    return give(attributes, Attributes{slices * kMultiprocessorsInSlice, {}, slices, slices, 0});
  };
}

/// A sample holds the percentage of its moment.
void add_gpm(Api& api) {
  api.gpm_query_support = [](Device, GpmSupport* support) {
    return give(&support->is_supported, 1);
  };
  api.gpm_allocate = [](GpmSample* sample) {
    return give(sample, std::make_unique<double>().release());
  };
  api.gpm_free = [](GpmSample sample) {
    const std::unique_ptr<double> owner{static_cast<double*>(sample)};
    return kSuccess;
  };
  api.gpm_sample = [](Device device, GpmSample sample) {
    return give(static_cast<double*>(sample), percent_at(of(device).parts().front(), uptime()));
  };
  api.gpm_sample_mig = [](Device device, unsigned instance, GpmSample sample) {
    const auto parts = of(device).parts();
    const auto part = std::ranges::find(parts, instance, &Part::instance);
    return part == parts.end() ? kInvalidArgument
                               : give(static_cast<double*>(sample), percent_at(*part, uptime()));
  };
  api.gpm_get_metrics = [](GpmRequest* request) {
    const double busy =
        (*static_cast<double*>(request->older) + *static_cast<double*>(request->newer)) / 2;
    for (GpmMetric& metric : std::span{request->metrics}.first(request->count)) {
      metric.status = kSuccess;
      metric.percent = busy;
      if (metric.id == kGpmMultiprocessors) metric.percent *= 0.8;
      if (metric.id == kGpmTensor) metric.percent *= 0.45;
    }
    return kSuccess;
  };
}

void add_sensors(Api& api) {
  api.get_energy = [](Device device, std::uint64_t* total) {
    return give(total, joules_of(*of(device).gpu) * 1000);
  };
  api.get_power = [](Device device, unsigned* power) {
    return give(power, watts_of(*of(device).gpu) * 1000);
  };
  api.get_temperature = [](Device device, int, unsigned* degrees) {
    return give(degrees, 30 + (watts_of(*of(device).gpu) / 15));
  };
  api.get_clock = [](Device, int, unsigned* megahertz) { return give(megahertz, 1980); };
  api.get_fields = [](Device, int count, FieldValue* fields) {
    for (FieldValue& field : std::span{fields, static_cast<std::size_t>(count)})
      field = {field.id, {}, kUnsignedLongLongValue, kSuccess, 0};
    return kSuccess;
  };
  api.make_event_set = [](EventSet* set) { return give(set, handle_at(0)); };
  api.register_events = [](Device, std::uint64_t, EventSet) { return kSuccess; };
  api.wait_for_event = [](EventSet, Event*, unsigned) { return kTimeout; };
  api.free_event_set = [](EventSet) { return kSuccess; };
}

}  // namespace

const std::array<Gpu, 2>& gpus() { return kGpus; }

void* find_symbol(const std::string& symbol) {
  Api api{};
  for (const auto add : {add_identities, add_usage, add_memory, add_mig, add_gpm, add_sensors})
    add(api);
  api.list_graphics =
      api.list_mps = [](Device, unsigned* count, ProcessInfo*) { return give(count, 0); };
  void* found = nullptr;
  const auto match = [&](auto call, const char* name) {
    if (symbol == name) found = reinterpret_cast<void*>(call);
  };
  for_each_call(api, match);
  for_each_optional_call(api, match);
  return found;
}

}  // namespace accelstat::simulated::nvidia
