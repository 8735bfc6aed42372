#include "collectors/cuda/nvml.hpp"

#include <algorithm>

#include "base/library.hpp"

namespace accelstat::nvml {
namespace {

Result<Api> load_api() {
  constexpr std::string_view kRemedy =
      "install the library of NVIDIA's driver, or set --no-collector.cuda";
  const auto library = load_library("libnvidia-ml.so.1");
  if (!library && library.error().reason == Reason::absent) {
    return fail(Reason::absent, "libnvidia-ml is not installed; for NVIDIA GPUs, {}", kRemedy);
  }
  if (!library) {
    return fail(Reason::failed, "cannot load libnvidia-ml: {}; {}", library.error().message,
                kRemedy);
  }
  Api api{};
  Binder binder{*library};
  for_each_call(api, [&](auto& call, const char* symbol) { binder.required(call, symbol); });
  if (binder.missing().empty()) return api;
  return fail(Reason::unsupported, "libnvidia-ml lacks {}; upgrade NVIDIA's driver",
              binder.missing());
}

std::pair<Reason, std::string_view> meaning_of(Status status) {
  switch (status) {
    case kNotSupported:
      return {Reason::unsupported, "; it gives no use by process under MIG, or before Maxwell"};
    case kNoPermission:
    case kBlocked:
      return {Reason::denied, "; give the daemon access to /dev/nvidia*"};
    case kNoDriver:
      return {Reason::absent, "; load NVIDIA's driver, and give the daemon access to /dev/nvidia*"};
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
  const auto [reason, remedy] = meaning_of(status);
  return fail(reason, "NVML's {} failed with {} ({}){}", call, text != nullptr ? text : "an error",
              status, remedy);
}

}  // namespace

Result<std::unique_ptr<Session>> Session::open() {
  const auto api = load_api();
  if (!api) return Failure{api.error()};
  if (auto begun = check(*api, "nvmlInit", api->init()); !begun) return Failure{begun.error()};
  return std::make_unique<Session>(*api);
}

Result<std::vector<Gpu>> Session::list() const {
  unsigned count = 0;
  if (auto counted = check(api_, "nvmlDeviceGetCount", api_.get_count(&count)); !counted) {
    return Failure{counted.error()};
  }
  std::vector<Gpu> gpus;
  for (unsigned index = 0; index < std::min(count, 1024U); ++index) {
    Device device = nullptr;
    Pci pci{};
    if (api_.get_by_index(index, &device) != kSuccess || api_.get_pci(device, &pci) != kSuccess)
      continue;
    std::array<char, 97> name{};
    api_.get_name(device, name.data(), name.size() - 1);
    gpus.push_back(
        {fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device), name.data()});
  }
  return gpus;
}

Result<Device> Session::find(const std::string& address) const {
  Device device = nullptr;
  const Status status = api_.get_by_address(address.c_str(), &device);
  return check(api_, "nvmlDeviceGetHandleByPciBusId", status).map([&] { return device; });
}

Result<std::vector<Sample>> Session::samples(Device device, std::uint64_t since) const {
  std::vector<Sample> samples;
  Status status = kInsufficientSize;
  // The list may grow between two calls.
  for (unsigned room = 128, count = 0; status == kInsufficientSize && room <= 65536;
       room = std::max(room, std::min(count, 65536U)) * 2) {
    samples.assign(room, {});
    count = room;
    status = api_.get_utilization(device, samples.data(), &count, since);
    samples.resize(std::min(count, room));
  }
  if (status == kNotFound) return {};  // it is idle
  // The count may be that of the driver's buffer, and not of what it wrote.
  std::erase_if(samples, [](const Sample& sample) { return sample.pid == 0; });
  return check(api_, "nvmlDeviceGetProcessUtilization", status).map([&] { return samples; });
}

}  // namespace accelstat::nvml
