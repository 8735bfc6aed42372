#include "collectors/dpa/doca.hpp"

#include <array>
#include <optional>

#include "collectors/dpa/doca_log.hpp"
#include "common/base/capabilities.hpp"

namespace accelstat::dpa {
namespace {

constexpr std::string_view kRemedy = "install NVIDIA DOCA 3.0 or later";

constexpr Remedy kInstallDoca{"sudo apt install doca-all  # from NVIDIA's DOCA repository",
                              "vendor=bluefield", "doca.libraryPaths={FOLDER}", "0x15b3"};
constexpr Remedy kLoadFwctl{"sudo modprobe mlx5_fwctl"};

constexpr std::array kFolders{
    "",  // the loader's own path
#ifdef __aarch64__
    "/opt/mellanox/doca/lib/aarch64-linux-gnu/",
#else
    "/opt/mellanox/doca/lib/x86_64-linux-gnu/",
#endif
    "/opt/mellanox/doca/lib64/",
};

/// The soname has stayed at 2 through DOCA 3.
constexpr std::array kSuffixes{".so.2", ".so.3", ".so"};

Result<FindSymbol> open_library(std::string_view name) {
  std::optional<std::string> trouble;
  for (const char* folder : kFolders) {
    for (const char* suffix : kSuffixes) {
      auto library = load_library(fmt::format("{}{}{}", folder, name, suffix));
      if (library) return library;
      // Anything but "not there" tells more: a library that it needs, a symbol's version.
      if (!trouble && library.error().reason != Reason::absent) trouble = library.error().message;
    }
  }
  if (trouble)
    return fail(&kInstallDoca, Reason::failed, "cannot load {}: {}; {}", name, *trouble, kRemedy);
  return fail(&kInstallDoca, Reason::absent, "{} is not installed; for BlueField DPA counters, {}",
              name, kRemedy);
}

Reason reason_for(Status status) {
  switch (status) {
    case kNotPermitted:
    case kOperatingSystem:
      return Reason::denied;
    case kInUse:
    case kBadState:
      return Reason::busy;
    case kNotSupported:
      return Reason::unsupported;
    case kNotFound:
      return Reason::absent;
    default:
      return Reason::failed;
  }
}

std::pair<std::string_view, const Remedy*> remedy_for(std::string_view call, Reason reason) {
  // These calls write a register, which the kernel's fwctl may allow only with that capability.
  const bool is_refused_write =
      call.starts_with("counter_") && (reason == Reason::denied || reason == Reason::failed);
  if (is_refused_write && !has_capability(CAP_SYS_RAWIO)) {
    return {
        "; it may need CAP_SYS_RAWIO, which this process lacks. Under systemd, copy "
        "dpa-rawio.conf from /usr/share/accelstat to /etc/systemd/system/accelstat.service.d",
        &kRunPrivileged};
  }
  switch (reason) {
    case Reason::denied:
      return {"; run as root, with access to /dev/fwctl and /dev/infiniband", &kRunPrivileged};
    case Reason::unsupported:
      return {
          "; DPA telemetry needs a BlueField-3, ConnectX-7 or later, with firmware xx.43.1000 "
          "or later",
          nullptr};
    case Reason::absent:
      return {"; load the driver with: modprobe mlx5_fwctl", &kLoadFwctl};
    case Reason::failed:
      return {"; look for mlx5 and fwctl errors in the kernel's log", nullptr};
    default:
      return {"", nullptr};
  }
}

}  // namespace

Result<void> Doca::check(std::string_view call, Status status) const {
  const std::string log = take_doca_log();
  if (status == kSuccess) return {};
  const char* name = error_get_name != nullptr ? error_get_name(status) : nullptr;
  const Reason reason = reason_for(status);
  const auto [advice, remedy] = remedy_for(call, reason);
  return fail(remedy, reason, "DOCA's {} failed with {} ({}){}{}{}", call,
              name != nullptr ? name : "an error", static_cast<std::uint32_t>(status), advice,
              log.empty() ? "" : ". DOCA's log: ", log);
}

Result<Doca> bind_doca(const FindSymbol& find) {
  Doca doca{};
  Binder binder{find};
  const auto common = [&](auto& call, const std::string& name) {
    binder.required(call, "doca_" + name);
  };
  const auto dpa = [&](auto& call, const std::string& name) {
    common(call, "telemetry_dpa_" + name);
  };

  binder.optional(doca.error_get_name, "doca_error_get_name");
  binder.optional(doca.version_runtime, "doca_version_runtime");
  common(doca.devinfo_create_list, "devinfo_create_list");
  common(doca.devinfo_destroy_list, "devinfo_destroy_list");
  common(doca.devinfo_get_pci_addr_str, "devinfo_get_pci_addr_str");
  common(doca.dev_open, "dev_open");
  common(doca.dev_close, "dev_close");
  dpa(doca.cap_is_supported, "cap_is_supported");
  dpa(doca.get_all_process_id, "get_all_process_id");
  dpa(doca.get_all_thread_id, "get_all_thread_id");
  dpa(doca.create, "create");
  dpa(doca.start, "start");
  dpa(doca.stop, "stop");
  dpa(doca.destroy, "destroy");
  dpa(doca.counter_start, "counter_start");
  dpa(doca.counter_stop, "counter_stop");
  dpa(doca.counter_restart, "counter_restart");
  dpa(doca.get_counter_state, "get_counter_state");
  dpa(doca.get_counter_type, "get_counter_type");
  dpa(doca.get_dpa_timer_freq, "get_dpa_timer_freq");
  dpa(doca.get_max_perf_event_samples, "get_max_perf_event_samples");
  dpa(doca.set_max_perf_event_samples, "set_max_perf_event_samples");
  dpa(doca.get_process_list_size, "get_process_list_size");
  dpa(doca.get_thread_list_size, "get_thread_list_size");
  dpa(doca.get_cumul_samples_size, "get_cumul_samples_size");
  dpa(doca.get_perf_event_samples_size, "get_perf_event_samples_size");
  dpa(doca.read_processes_list, "read_processes_list");
  dpa(doca.read_thread_list, "read_thread_list");
  dpa(doca.read_cumul_info_list, "read_cumul_info_list");
  dpa(doca.read_perf_event_list, "read_perf_event_list");

  if (!binder.missing().empty()) {
    return fail(&kInstallDoca, Reason::unsupported, "the DOCA libraries lack {}; {}",
                binder.missing(), kRemedy);
  }
  return doca;
}

Result<Doca> load_doca() {
  // In this order, so that the second finds the first even outside the loader's path.
  const auto common = open_library("libdoca_common");
  if (!common) return Failure{common.error()};
  capture_doca_log(*common);
  const auto telemetry = open_library("libdoca_telemetry");
  if (!telemetry) return Failure{telemetry.error()};
  return bind_doca([&](const std::string& symbol) {
    return (symbol.starts_with("doca_telemetry_") ? *telemetry : *common)(symbol);
  });
}

}  // namespace accelstat::dpa
