#include "daemon/cli/diagnosis.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "collectors/drm/jobs/router.hpp"
#include "collectors/drm/npu.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "daemon/cli/copy_probes.hpp"
#include "daemon/system/chart.hpp"

namespace accelstat::cli {
namespace {

/// A command for troubles whose messages have these words. The first that fits is given.
struct Cure {
  std::string_view words;
  std::string_view command;
};
constexpr std::string_view kNvidia = "0x10de";
constexpr std::string_view kMellanox = "0x15b3";
constexpr std::array kCures{
    Cure{"modprobe mlx5_fwctl", "sudo modprobe mlx5_fwctl"},
    Cure{"tracefs is not mounted", "sudo mount -t tracefs nodev /sys/kernel/tracing"},
    Cure{"perf_stream_paranoid", "sudo sysctl dev.i915.perf_stream_paranoid=0"},
    Cure{"observation_paranoid", "sudo sysctl dev.xe.observation_paranoid=0"},
    Cure{"install NVIDIA DOCA", "sudo apt install doca-all  # from NVIDIA's DOCA repository"},
    Cure{"libnvidia-ml is not installed", "sudo apt install libnvidia-ml1  # Debian's name for it"},
    Cure{"/dev/nvidia", "sudo nvidia-modprobe -c 0 && sudo systemctl restart accelstat"},
    Cure{"NVIDIA's driver", "sudo apt install nvidia-driver  # Debian's name for it"},
    Cure{"host's pid namespace", "podman run --pid=host ...  # hostPID: true in a pod"}};

/// A kind of accelerator on the PCI bus, and how to load its driver.
struct Driver {
  std::string_view vendor;
  std::string_view kind;  ///< the start of its PCI class
  std::string_view command;
};
constexpr std::array kDrivers{
    Driver{"0x1002", "0x03", "sudo modprobe amdgpu"},
    Driver{"0x1002", "0x12", "sudo modprobe amdgpu"},
    Driver{kNvidia, "0x03", "sudo modprobe nvidia"},
    Driver{"0x8086", "0x03", "sudo modprobe i915  # xe from Lunar Lake on"}};

bool has_words(std::string_view text, std::string_view words) {
  return text.find(words) != std::string_view::npos;
}

std::string helm_command(std::string_view values) {
  // A vendor takes a release's pods off all other nodes.
  return fmt::format(
      "helm upgrade RELEASE CHART --reuse-values --set {}{}", values,
      values.starts_with("vendor=") ? "  # other vendors' nodes then need a release each" : "");
}

/// The command that changes one setting.
std::string command_to_set(std::string_view flag, std::string_view setting) {
  return chart::is_used() ? helm_command(fmt::format("config.{}", setting)) : std::string{flag};
}

std::string cure_for(std::string_view trouble) {
  if (const auto values = chart::values_for(trouble); !values.empty()) {
    return helm_command(values);
  }
  const auto* cure = std::ranges::find_if(
      kCures, [&](const Cure& each) { return has_words(trouble, each.words); });
  // In a pod, drivers and libraries come from the cluster's operators.
  if (cure == kCures.end() || (chart::is_used() && has_words(cure->command, "apt install")))
    return "";
  return std::string{cure->command};
}

std::string cure_for_denial() {
  return chart::is_used()
             ? helm_command("privileged=true")
             : "sudo systemctl restart accelstat  # as shipped, the unit has the privileges";
}

std::string cure_for(const control::CollectorReport& report, bool has_daemon) {
  const std::string target =
      fmt::format("{} --collector={}{}", in_quotes(report.device), report.collector,
                  has_daemon ? "" : "  # once the daemon runs");
  if (report.state == "stopped" || report.state == "paused") return "accelstat start " + target;
  if (std::string cure = cure_for(report.why); !cure.empty()) return cure;
  if (report.state == "denied") return cure_for_denial();
  if (report.state == "busy" && report.collector == "dpa") return "accelstat restart " + target;
  return report.state == "stalled" ? "sudo dmesg  # for what the driver says" : "";
}

std::string opt_in(std::string_view variable, std::string_view probe) {
  const auto folder = find_probes().value_or("/usr/lib/accelstat");
  return fmt::format("{}={} PROGRAM", variable, (folder / probe).native());
}

const activity::Collector* collector_of(const activity::Device& device, std::string_view name) {
  const auto found = std::ranges::find(device.collectors, name, &activity::Collector::name);
  return found != device.collectors.end() ? &*found : nullptr;
}

/// As the alert AccelstatDeviceUnmeasured has it.
bool is_unmeasured(const activity::Device& device) {
  const auto cannot_time = [](const activity::Collector& each) {
    return each.state == "unsupported" &&
           std::ranges::count(std::array{"cuda", "fdinfo", "kfd", "npu"}, each.name) > 0;
  };
  // On all but Intel's GPUs jobs are timed, though nothing shows that until the first one.
  const bool times_jobs = device.driver != "i915" && device.driver != "xe";
  const auto times = [&](const activity::Collector& each) {
    return each.state == "running" && each.name != "sqtt" &&
           ((each.name == "jobs" && times_jobs) || each.methods.contains("busy_seconds") ||
            each.methods.contains("estimated_busy_seconds"));
  };
  return device.driver != "virtio_gpu" && std::ranges::any_of(device.collectors, cannot_time) &&
         std::ranges::none_of(device.collectors, times);
}

class Examination {
 public:
  Examination(const control::Reply& found, bool has_daemon)
      : found_(found), has_daemon_(has_daemon) {}

  void device(const activity::Device& device) {
    say(fmt::format("{}  {} {}{}", device.id, device.vendor, device.model,
                    device.simulated ? "  (simulated)" : ""));
    for (const control::CollectorReport& report : found_.collectors) {
      const auto* known = collector_of(device, report.collector);
      if (report.device == device.id && known != nullptr) collector(*known, report);
    }
    if (is_unmeasured(device)) {
      result.has_fault = true;
      finding("cannot", "measure this device's busy time, so its users are billed nothing");
    }
    if (!device.simulated) suggest_more(device);
    say("");
  }

  void look_for_idle_hardware(const std::filesystem::path& sysfs) {
    for (const auto& folder : entries_of(sysfs / "bus/pci/devices")) {
      const std::string kind = read_attribute(folder / "class");
      const std::string& vendor = *vendors_.insert(read_attribute(folder / "vendor")).first;
      const auto* driver = std::ranges::find_if(kDrivers, [&](const Driver& each) {
        return each.vendor == vendor && kind.starts_with(each.kind);
      });
      const std::string address = folder.filename();
      if (driver == kDrivers.end() ||
          std::ranges::count(found_.activity, address, &activity::Device::id) > 0)
        continue;
      std::error_code unbound;
      const std::string bound = read_symlink(folder / "driver", unbound).filename();
      say(address);
      if (unbound) {
        result.has_fault = true;
        finding("cannot", "anything: no driver is bound to it", driver->command);
      } else {
        finding(
            "cannot",
            fmt::format("anything: its collectors are off, or none reads the driver {}", bound));
      }
      say("");
    }
  }

  /// A vendor's library is missed only where that vendor has hardware.
  void notes() {
    if (activity::has_no_accelerator(found_.activity))
      say("No device is measured. To see what it would look like: accelstat --demo");
    for (const std::string& note : found_.notes) {
      const bool is_idle =
          (has_words(note, "install NVIDIA DOCA") && !vendors_.contains(kMellanox)) ||
          (has_words(note, "libnvidia-ml is not installed") && !vendors_.contains(kNvidia));
      finding("note", note, is_idle ? "" : cure_for(note));
    }
  }

  Diagnosis result;

 private:
  void say(const std::string& line) { result.text += printable(line) + "\n"; }

  void finding(std::string_view verdict, std::string_view text, std::string_view command = "") {
    say(fmt::format("  {:11} {}", verdict, text));
    if (command.empty()) return;
    const bool is_for_node = chart::is_used() && command.starts_with("sudo ");
    say(fmt::format("  {:11} {}$ {}", "", is_for_node ? "on the node: " : "", command));
  }

  void collector(const activity::Collector& collector, const control::CollectorReport& report) {
    std::vector<std::string> measures;
    measures.reserve(collector.methods.size());
    if (report.collector == ranges::kName)
      measures.emplace_back("those of programs that link the library");
    for (const auto& [quantity, method] : collector.methods) {
      measures.push_back(method == "sampled" ? quantity + " (sampled)" : quantity);
    }
    if (report.state == "running") {
      finding("measures", measures.empty()
                              ? report.collector + ": no work seen yet"
                              : fmt::format("{}: {}", report.collector, fmt::join(measures, ", ")));
      if (collector.denials > 0) {
        const char* need =
            report.collector == "fdinfo"
                ? "; other users' processes take CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"
                : "";
        finding("partly", fmt::format("{}: some reads were denied{}", report.collector, need),
                cure_for_denial());
      }
      return;
    }
    for (const char* fault : {"failed", "denied", "busy", "stalled"}) {
      result.has_fault = result.has_fault || report.state == fault;
    }
    finding(report.state, fmt::format("{}: {}", report.collector, report.why),
            cure_for(report, has_daemon_));
  }

  /// What is off, or waits for a workload to opt in.
  void suggest_more(const activity::Device& device) {
    const auto lacks = [&](std::string_view name, const std::string& quantity) {
      const auto* collector = collector_of(device, name);
      return collector != nullptr && !collector->methods.contains(quantity);
    };
    const auto if_off = [&](std::string_view name, std::string_view what) {
      if (collector_of(device, name) != nullptr) return;
      finding(
          "off", fmt::format("{}: {}", name, what),
          command_to_set(
              fmt::format("accelstat --collector.{0}  # or collector: {{{0}: {{enabled: true}}}}",
                          name),
              fmt::format("collector.{}.enabled=true", name)));
    };
    if (!device.driver.empty() && device.driver != "nvidia" &&
        collector_of(device, "dpa") == nullptr) {
      if_off("fdinfo", "each process's busy time");
      if (jobs::has_jobs(device.driver)) if_off("jobs", "each thread's jobs");
    }
    if (device.driver == npu::kDriver) if_off("npu", "the device's busy time");
    if (device.driver == "i915" || device.driver == "xe") if_off("oa", "cycles and instructions");
    if (lacks("cuda", "executions")) {
      finding("opt-in", "cuda: each thread's kernels, from the probe, which slows every kernel",
              opt_in("CUDA_INJECTION64_PATH", "libaccelstat-cuda.so"));
    }
    if (device.driver != "amdgpu") return;
    if (lacks("sqtt", "executions")) {
      finding("opt-in",
              "sqtt: each thread's dispatches, from the probe; ROCm aborts a program that lacks "
              "rocprofiler-sdk",
              opt_in("ROCP_TOOL_LIBRARIES", "libaccelstat-rocm.so"));
    }
    if (lacks("sqtt", "cycles")) {
      finding("opt-in",
              "sqtt: cycles and instructions; no trace has come, which takes the probe and this "
              "setting",
              command_to_set("accelstat --collector.sqtt.sample-interval=10s",
                             "collector.sqtt.sample-interval=10s"));
    }
    if (collector_of(device, "sqtt") == nullptr && collector_of(device, "kfd") == nullptr) {
      finding("off", "kfd and sqtt: they are switched off, or the kernel's KFD lacks this GPU",
              "sudo dmesg | grep kfd");
    } else {
      if_off("kfd", "each ROCm process's busy time");
      if_off("sqtt", "ROCm's dispatches, cycles and instructions");
    }
  }

  const control::Reply& found_;
  bool has_daemon_;
  std::set<std::string, std::less<>> vendors_;  ///< on the PCI bus
};

}  // namespace

Diagnosis diagnose(const control::Reply& found, const Settings& settings, bool has_daemon) {
  Examination examination{found, has_daemon};
  for (const activity::Device& device : found.activity) examination.device(device);
  if (!settings.demo) examination.look_for_idle_hardware(settings.sysfs);
  examination.notes();
  return examination.result;
}

}  // namespace accelstat::cli
