#include "collectors/cuda/nvml.hpp"

#include <algorithm>

#include "common/base/library.hpp"

namespace accelstat::nvml {
namespace {

constexpr std::string_view kAccess = "nvidia.access=runtime|default-runtime|nri|gke";
constexpr Remedy kInstallLibrary{"sudo apt install libnvidia-ml1  # Debian's name for it",
                                 "vendor=nvidia", kAccess, "0x10de"};
constexpr Remedy kInstallDriver{"sudo apt install nvidia-driver  # Debian's name for it"};
constexpr Remedy kMakeNodes{"sudo nvidia-modprobe -c 0 && sudo systemctl restart accelstat",
                            "vendor=nvidia", kAccess};

Result<Api> load_api() {
  constexpr std::string_view kRemedy =
      "install the library of NVIDIA's driver, or set --no-collector.cuda";
  const auto library = load_library("libnvidia-ml.so.1");
  if (!library && library.error().reason == Reason::absent) {
    return fail(&kInstallLibrary, Reason::absent,
                "libnvidia-ml is not installed; for NVIDIA GPUs, {}", kRemedy);
  }
  if (!library) {
    return fail(&kInstallDriver, Reason::failed, "cannot load libnvidia-ml: {}; {}",
                library.error().message, kRemedy);
  }
  Api api{};
  Binder binder{*library};
  for_each_call(api, [&](auto& call, const char* symbol) { binder.required(call, symbol); });
  binder.optional(api.get_samples, "nvmlDeviceGetSamples");
  binder.optional(api.get_rates, "nvmlDeviceGetUtilizationRates");
  if (binder.missing().empty()) return api;
  return fail(&kInstallDriver, Reason::unsupported,
              "libnvidia-ml lacks {}; upgrade NVIDIA's driver", binder.missing());
}

/// Its message goes at the end of the whole.
Error meaning_of(Status status) {
  switch (status) {
    case kNotSupported:
      return {Reason::unsupported, "; it gives no use by process under MIG, or before Maxwell"};
    case kNoPermission:
    case kBlocked:
      return {Reason::denied, "; give the daemon access to /dev/nvidia*", &kMakeNodes};
    case kNoDriver:
      return {Reason::absent, "; load NVIDIA's driver, and give the daemon access to /dev/nvidia*",
              &kMakeNodes};
    case kNotFound:
    case kGpuLost:
      return {Reason::absent, ""};
    case kOtherDriver:
      return {Reason::failed, "; after an upgrade of the driver, reload it and restart the daemon"};
    default:
      return {Reason::failed, ""};
  }
}

Result<void> check(const Api& api, std::string_view call, Status status) {
  if (status == kSuccess) return {};
  const char* text = api.error_string(status);
  const auto [reason, advice, remedy] = meaning_of(status);
  return fail(remedy, reason, "NVML's {} failed with {} ({}){}", call,
              text != nullptr ? text : "an error", status, advice);
}

Gpu describe(const Api& api, unsigned index) {
  Device device = nullptr;
  const auto found = check(api, "nvmlDeviceGetHandleByIndex", api.get_by_index(index, &device));
  if (!found) return {"", Failure{found.error()}};
  std::array<char, 97> name{};
  api.get_name(device, name.data(), name.size() - 1);
  Pci pci{};
  const Status status = api.get_pci(device, &pci);
  if (status == kNotSupported) {
    return {name.data(), fail(Reason::unsupported,
                              "it has no PCI address, as on a Jetson, and accelstat needs one")};
  }
  return {name.data(), check(api, "nvmlDeviceGetPciInfo", status).map([&] {
            return fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
          })};
}

Result<std::vector<ProcessSample>> process_samples(const Api& api, Device device,
                                                   std::uint64_t since) {
  std::vector<ProcessSample> samples;
  Status status = kInsufficientSize;
  // The list may grow between two calls.
  for (unsigned room = 128, count = 0; status == kInsufficientSize && room <= 65536;
       room = std::max(room, std::min(count, 65536U)) * 2) {
    samples.assign(room, {});
    count = room;
    status = api.get_utilization(device, samples.data(), &count, since);
    samples.resize(std::min(count, room));
  }
  if (status == kNotFound) return {};  // it is idle
  // The count may be that of the driver's buffer, and not of what it wrote.
  std::erase_if(samples, [](const ProcessSample& sample) { return sample.pid == 0; });
  return check(api, "nvmlDeviceGetProcessUtilization", status).map([&] { return samples; });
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

}  // namespace

template <class Call>
auto Session::with_api(Call call) -> decltype(call(Api{})) {
  std::unique_lock lock{mutex_};
  if (!api_) {
    const auto api = load_api();
    if (!api) return Failure{api.error()};
    if (auto begun = check(*api, "nvmlInit", api->init()); !begun) return Failure{begun.error()};
    api_ = *api;
  }
  const Api api = *api_;
  ++calls_;
  // A call that hangs on one GPU must not hold up the others.
  lock.unlock();
  auto result = call(api);
  lock.lock();
  --calls_;
  call_ended_.notify_all();
  shut_down_if_unused();
  return result;
}

Result<std::vector<Gpu>> Session::list() {
  return with_api([](const Api& api) {
    unsigned count = 0;
    return check(api, "nvmlDeviceGetCount", api.get_count(&count)).map([&] {
      std::vector<Gpu> gpus(std::min(count, 1024U));
      for (unsigned index = 0; index < gpus.size(); ++index) gpus[index] = describe(api, index);
      return gpus;
    });
  });
}

Result<Device> Session::handle_of(const Api& api, const std::string& address) {
  std::unique_lock lock{mutex_};
  Device device = in_use_[address];
  if (device != nullptr) return device;
  lock.unlock();
  const Status status = api.get_by_address(address.c_str(), &device);
  return check(api, "nvmlDeviceGetHandleByPciBusId", status).map([&] {
    lock.lock();
    return in_use_[address] = device;
  });
}

Result<Usage> Session::usage(const std::string& address, std::uint64_t since) {
  return with_api([&](const Api& api) {
    return handle_of(api, address).map([&](Device device) {
      return read_usage(api, device, since);
    });
  });
}

void Session::release(const std::string& address) {
  const std::lock_guard lock{mutex_};
  in_use_.erase(address);
  shut_down_if_unused();
}

Result<void> Session::release_all() {
  std::unique_lock lock{mutex_};
  if (!call_ended_.wait_for(lock, std::chrono::seconds{2}, [this] { return calls_ == 0; })) {
    return fail(Reason::busy,
                "NVML stays open, as a call for another GPU has not returned; to free the driver, "
                "stop the daemon");
  }
  shut_down();
  return {};
}

bool Session::is_started() const {
  const std::lock_guard lock{mutex_};
  return api_.has_value();
}

void Session::shut_down_if_unused() {
  if (calls_ == 0 && in_use_.empty()) shut_down();
}

void Session::shut_down() {
  if (api_) api_->shutdown();
  api_.reset();
  in_use_.clear();
}

}  // namespace accelstat::nvml
