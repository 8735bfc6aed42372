#include "collectors/cuda/gpu_reader.hpp"

#include <algorithm>

#include "collectors/cuda/nvml_status.hpp"

namespace accelstat::nvml {
namespace {

/// Calls again with more room while NVML wants it. The list may grow between two calls.
template <class Entry>
Status fill_list(std::vector<Entry>& list, const auto& call) {
  Status status = kInsufficientSize;
  for (unsigned room = 128, count = 0; status == kInsufficientSize && room <= 65536;
       room = std::max(room, std::min(count, 65536U)) * 2) {
    list.assign(room, {});
    count = room;
    status = call(list.data(), &count);
    list.resize(std::min(count, room));
  }
  return status;
}

Result<std::vector<ProcessSample>> process_samples(const Api& api, Device device,
                                                   std::uint64_t since) {
  std::vector<ProcessSample> samples;
  const Status status = fill_list(samples, [&](ProcessSample* entries, unsigned* count) {
    return api.get_utilization(device, entries, count, since);
  });
  if (status == kNotFound) return {};  // it is idle
  // The count may be that of the driver's buffer, and not of what it wrote.
  std::erase_if(samples, [](const ProcessSample& sample) { return sample.pid == 0; });
  auto checked = check(api, "nvmlDeviceGetProcessUtilization", status);
  if (status == kNotSupported)
    checked.error().message += "; it gives no use by process under MIG, or before Maxwell";
  return checked.map([&] { return samples; });
}

std::optional<std::vector<DeviceSample>> device_samples(const Api& api, Device device, Unit unit,
                                                        std::uint64_t since) {
  if (api.get_samples == nullptr) return std::nullopt;
  constexpr std::array kKinds{kSmSamples, kEncoderSamples, kDecoderSamples};
  unsigned count = 256;  // the driver keeps about a hundred
  std::vector<DeviceSample> samples(count);
  int type = 0;
  const Status status =
      api.get_samples(device, kKinds.at(unit), since, &type, &count, samples.data());
  if (status == kNotFound) return std::vector<DeviceSample>{};
  if (status != kSuccess || type != kUnsignedValue) return std::nullopt;
  samples.resize(std::min<std::size_t>(count, samples.size()));
  return samples;
}

Usage read_usage(const Api& api, Device device, std::uint64_t since) {
  Usage usage;
  for (const Unit unit : kUnits) usage.samples.at(unit) = device_samples(api, device, unit, since);
  const bool has_samples = usage.samples[kSm] && !usage.samples[kSm]->empty();
  if (Rates rates{};
      !has_samples && api.get_rates != nullptr && api.get_rates(device, &rates) == kSuccess) {
    usage.latest_percent = rates.sm;
  }
  usage.processes = process_samples(api, device, since);
  return usage;
}

Result<std::vector<ProcessInfo>> list_processes(const Api& api, Device device,
                                                std::string_view name, ListProcesses list) {
  if (list == nullptr) return Failure{ask(api, name, list, device, nullptr, nullptr).error()};
  std::vector<ProcessInfo> processes;
  const Status status = fill_list(processes, [&](ProcessInfo* entries, unsigned* count) {
    return list(device, count, entries);
  });
  return check(api, name, status).map([&] { return processes; });
}

/// A process can be in several of the three lists, with the same memory in each.
Result<std::vector<Holder>> read_holders(const Api& api, Device device) {
  const std::array lists{std::pair{"nvmlDeviceGetComputeRunningProcesses_v3", api.list_compute},
                         std::pair{"nvmlDeviceGetGraphicsRunningProcesses_v3", api.list_graphics},
                         std::pair{"nvmlDeviceGetMPSComputeRunningProcesses_v3", api.list_mps}};
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::optional<std::uint64_t>> merged;
  for (const auto& [name, list] : lists) {
    const auto processes = list_processes(api, device, name, list);
    // A GPU may have no graphics and no MPS.
    const bool is_needed = name == lists[0].first;
    if (!processes && (is_needed || processes.error().reason != Reason::unsupported))
      return Failure{needing_privilege(processes.error())};
    for (const ProcessInfo& process : processes.value_or(std::vector<ProcessInfo>{})) {
      auto& bytes = merged[{process.pid, process.instance}];
      if (process.bytes != kNotAvailable) bytes = std::max(bytes.value_or(0), process.bytes);
    }
  }
  std::vector<Holder> holders;
  holders.reserve(merged.size());
  for (const auto& [key, bytes] : merged) holders.push_back({key.first, key.second, bytes});
  return holders;
}

Power read_power(const Api& api, Device device) {
  std::uint64_t total = 0;
  unsigned power = 0;
  return {ask(api, "nvmlDeviceGetTotalEnergyConsumption", api.get_energy, device, &total).map([&] {
            return total;
          }),
          ask(api, "nvmlDeviceGetPowerUsage", api.get_power, device, &power).map([&] {
            return std::uint64_t{power};
          })};
}

Result<std::uint64_t> value_of(const Api& api, const FieldValue& field) {
  const std::string call = fmt::format("field {}", field.id);
  return check(api, call, field.status).and_then([&]() -> Result<std::uint64_t> {
    if (field.type == kUnsignedValue) return field.value & UINT32_MAX;
    if (field.type == kUnsignedLongValue || field.type == kUnsignedLongLongValue)
      return field.value;
    return fail(Reason::unsupported, "NVML's {} has the unexpected type {}", call, field.type);
  });
}

Vitals read_vitals(const Api& api, Device device) {
  const auto gauge = [&](std::string_view name, auto call, int which) {
    unsigned value = 0;
    return ask(api, name, call, device, which, &value).map([&] { return std::uint64_t{value}; });
  };
  constexpr std::array kIds{kCorrectedErrors, kUncorrectedErrors, kTimeAtPowerLimit,
                            kTimeAtThermalLimit};
  std::array<FieldValue, kIds.size()> fields{};
  for (std::size_t at = 0; at < kIds.size(); ++at) fields.at(at).id = kIds.at(at);
  const auto asked =
      ask(api, "nvmlDeviceGetFieldValues", api.get_fields, device, int{kIds.size()}, fields.data());
  const auto field = [&](std::size_t at) {
    return asked.and_then([&] { return value_of(api, fields.at(at)); });
  };
  return {gauge("nvmlDeviceGetTemperature", api.get_temperature, kGpuSensor),
          gauge("nvmlDeviceGetClockInfo", api.get_clock, kSmClock),
          field(0),
          field(1),
          {field(2), field(3)}};
}

}  // namespace

Reading GpuReader::read(const Request& request) {
  if (!request.wants_xids) xids_.reset();
  if (request.wants_xids && !xids_) xids_.emplace(api_, gpu_);
  Reading reading = read_figures(request);
  // Last, since a call that fails may itself raise one, and this reader then ends.
  if (xids_) reading.xids = xids_->take();
  return reading;
}

Reading GpuReader::read_figures(const Request& request) {
  Reading reading;
  reading.answer = is_mig().map([&](bool is_on) { reading.is_mig = is_on; });
  if (!reading.answer) return reading;
  if (request.wants_energy) reading.power = read_power(api_, gpu_);
  if (request.wants_vitals) reading.vitals = read_vitals(api_, gpu_);
  if (reading.is_mig) {
    sampler_.reset();
    if (!mig_) mig_.emplace(api_, gpu_);
    reading.instances = mig_->read(request, has_gpm());
  } else {
    mig_.reset();
    if (!sampler_) sampler_.emplace(api_, gpu_, std::nullopt);
    reading.usage = read_usage(api_, gpu_, request.since);
    reading.activity = has_gpm().and_then([&] { return sampler_->take(request); });
  }
  if (request.wants_memory || reading.is_mig) reading.holders = read_holders(api_, gpu_);
  if (request.wants_memory && (!reading.instances || reading.instances->empty()))
    reading.memory = read_memory(api_, gpu_);
  return reading;
}

Result<bool> GpuReader::is_mig() const {
  unsigned current = 0;
  unsigned pending = 0;
  const auto asked = ask(api_, "nvmlDeviceGetMigMode", api_.get_mig_mode, gpu_, &current, &pending);
  if (!asked && !is_lasting(asked.error())) return Failure{asked.error()};
  return asked ? current == kMigEnabled : mig_.has_value();
}

Result<void> GpuReader::has_gpm() {
  if (has_gpm_) return *has_gpm_;
  auto checked = check_gpm(api_, gpu_);
  if (checked || checked.error().reason == Reason::unsupported) has_gpm_ = checked;
  return checked;
}

}  // namespace accelstat::nvml
