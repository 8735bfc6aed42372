#include "collectors/cuda/nvml.hpp"

#include <algorithm>

#include "collectors/cuda/answers.hpp"
#include "common/base/library.hpp"

namespace accelstat::nvml {
namespace {

constexpr Remedy kInstallLibrary{"sudo apt install libnvidia-ml1  # Debian's name for it",
                                 "vendor=nvidia", kAccess, "0x10de"};
constexpr Remedy kInstallDriver{"sudo apt install nvidia-driver  # Debian's name for it"};

Result<Api> load_api(Kernel& kernel) {
  constexpr std::string_view kRemedy =
      "install the library of NVIDIA's driver, or set --no-collector.cuda";
  const auto library = kernel.load_library("libnvidia-ml.so.1");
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
  for_each_optional_call(api,
                         [&](auto& call, const char* symbol) { binder.optional(call, symbol); });
  if (binder.missing().empty()) return api;
  return fail(&kInstallDriver, Reason::unsupported,
              "libnvidia-ml lacks {}; upgrade NVIDIA's driver", binder.missing());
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
  Gpu gpu{name.data(), check(api, "nvmlDeviceGetPciInfo", status).map([&] {
            return fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
          })};
  std::array<char, kUuidSize + 1> uuid{};
  if (ask(api, "nvmlDeviceGetUUID", api.get_uuid, device, uuid.data(), kUuidSize))
    gpu.uuid = uuid.data();
  if (unsigned minor = 0; ask(api, "nvmlDeviceGetMinorNumber", api.get_minor, device, &minor))
    gpu.minor = minor;
  return gpu;
}

}  // namespace

template <class Call>
auto Session::with_api(Call call) -> decltype(call(Api{})) {
  std::unique_lock lock{mutex_};
  if (!api_) {
    const auto api = load_api(*kernel_);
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
  return host::taped("nvml", "list", [this] { return ask_for_list(); });
}

Result<std::vector<Gpu>> Session::ask_for_list() {
  return with_api([](const Api& api) {
    unsigned count = 0;
    return check(api, "nvmlDeviceGetCount", api.get_count(&count)).map([&] {
      std::vector<Gpu> gpus(std::min(count, 1024U));
      for (unsigned index = 0; index < gpus.size(); ++index) gpus[index] = describe(api, index);
      return gpus;
    });
  });
}

Result<GpuReader*> Session::reader_of(const Api& api, const std::string& address) {
  std::unique_lock lock{mutex_};
  std::optional<GpuReader>& reader = in_use_[address];
  if (reader) return &*reader;
  lock.unlock();
  Device device = nullptr;
  const Status status = api.get_by_address(address.c_str(), &device);
  return check(api, "nvmlDeviceGetHandleByPciBusId", status).map([&] {
    lock.lock();
    return &in_use_[address].emplace(api, device);
  });
}

Result<Reading> Session::read(const std::string& address, const Request& request) {
  return host::taped("nvml", address, [&] {
    return with_api([&](const Api& api) {
      return reader_of(api, address).map([&](GpuReader* reader) { return reader->read(request); });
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
  return host::taped("nvml", "is started", [this] { return api_.has_value(); });
}

void Session::shut_down_if_unused() {
  if (calls_ == 0 && in_use_.empty()) shut_down();
}

void Session::shut_down() {
  in_use_.clear();
  if (api_) api_->shutdown();
  api_.reset();
}

}  // namespace accelstat::nvml
