#include "daemon/cli/diagnosis.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "daemon/cli/copy_probes.hpp"
#include "daemon/system/chart.hpp"

namespace accelstat::cli {
namespace {

std::string cure_for_denial() {
  return chart::is_used()
             ? chart::command_for(kRunPrivileged)
             : "sudo systemctl restart accelstat  # as shipped, the unit has the privileges";
}

control::Advice advice_on(const control::Reply& found, const std::string& text) {
  const auto advice = found.advice.find(text);
  return advice != found.advice.end() ? advice->second : control::Advice{};
}

std::string cure_for(const control::Reply& found, const control::CollectorReport& report,
                     bool has_daemon) {
  const std::string target =
      fmt::format("{} --collector={}{}", in_quotes(report.device), report.collector,
                  has_daemon ? "" : "  # once the daemon runs");
  if (report.state == "stopped" || report.state == "paused") return "accelstat start " + target;
  if (std::string cure = advice_on(found, report.why).command; !cure.empty()) return cure;
  if (report.state == "denied") return cure_for_denial();
  if (report.state == "busy" && report.collector == "dpa") return "accelstat restart " + target;
  return report.state == "stalled" ? "sudo dmesg  # for what the driver says" : "";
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

class Examination final : private Advisor {
 public:
  Examination(const control::Reply& found, Sources sources, bool has_daemon)
      : found_(found), sources_(sources), has_daemon_(has_daemon) {}

  void device(const activity::Device& device) {
    const std::string name = fmt::format("{}  {} {}", device.id, device.vendor, device.model);
    say(fmt::format("{}{}", trim(name), device.simulated ? "  (simulated)" : ""));
    for (const control::CollectorReport& report : found_.collectors) {
      const auto* known = collector_of(device, report.collector);
      if (report.device != device.id || known == nullptr) continue;
      collector(*known, report);
      for (const auto& [figures, why] : known->missing)
        finding("lacks", fmt::format("{}: {}: {}", known->name, figures, why));
    }
    if (!device.is_present) {
      result.has_fault = true;
      finding("cannot", "anything: it has gone, or lost its driver; if you removed it, stop it",
              "accelstat stop " + in_quotes(device.id));
    }
    if (is_unmeasured(device)) {
      result.has_fault = true;
      finding("cannot", "measure this device's busy time, so its users are billed nothing");
    }
    device_ = &device;
    for (const Source* source : sources_) {
      if (source->advise != nullptr && !device.simulated && device.is_present)
        source->advise(*this);
    }
    say("");
  }

  /// Each once, under the devices that it is for.
  void hints() {
    std::map<std::vector<std::string>, std::vector<const Hint*>> by_devices;
    for (const auto& [each, devices] : hints_) by_devices[devices].push_back(&each);
    for (const auto& [devices, list] : by_devices) {
      say(fmt::format("To get more from {}", fmt::join(devices, ", ")));
      for (const Hint* each : list) finding((*each)[0], (*each)[1], (*each)[2]);
      say("");
    }
  }

  void look_for_idle_hardware(const std::filesystem::path& sysfs) {
    for (const auto& folder : entries_of(sysfs / "bus/pci/devices")) {
      const std::string kind = read_attribute(folder / "class");
      const std::string& vendor = *vendors_.insert(read_attribute(folder / "vendor")).first;
      const PciDriver* driver = driver_for(vendor, kind);
      const std::string address = folder.filename();
      const auto is_measured = [&](const activity::Device& each) {
        return each.id == address && each.is_present;
      };
      if (driver == nullptr || std::ranges::any_of(found_.activity, is_measured)) continue;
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
      const auto [command, vendor] = advice_on(found_, note);
      finding("note", note, vendor.empty() || vendors_.contains(vendor) ? command : "");
    }
  }

  Diagnosis result;

 private:
  using Hint = std::array<std::string, 3>;  ///< the arguments of finding()

  void hint(const char* verdict, std::string_view text, std::string_view command) {
    hints_[{verdict, std::string{text}, std::string{command}}].push_back(device_->id);
  }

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
    if (report.collector == "ranges")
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
            cure_for(found_, report, has_daemon_));
  }

  [[nodiscard]] const PciDriver* driver_for(std::string_view vendor, std::string_view kind) const {
    for (const Source* source : sources_) {
      for (const PciDriver& driver : source->drivers) {
        if (driver.vendor == vendor && kind.starts_with(driver.kind)) return &driver;
      }
    }
    return nullptr;
  }

  [[nodiscard]] std::string_view driver() const override { return device_->driver; }

  [[nodiscard]] bool has(std::string_view name) const override {
    return collector_of(*device_, name) != nullptr;
  }

  [[nodiscard]] bool lacks(std::string_view name, std::string_view quantity) const override {
    return has(name) && !collector_of(*device_, name)->methods.contains(std::string{quantity});
  }

  void if_off(std::string_view name, std::string_view gives) override {
    if (has(name)) return;
    off(fmt::format("{}: {}", name, gives),
        chart::is_used()
            ? chart::command_to_set(fmt::format("config.collector.{}.enabled=true", name))
            : fmt::format("accelstat --collector.{0}  # or collector: {{{0}: {{enabled: true}}}}",
                          name));
  }

  void off(std::string_view text, std::string_view command) override { hint("off", text, command); }

  void suggest_probe(std::string_view text, std::string_view variable,
                     std::string_view file) override {
    const auto folder = find_probes().value_or("/usr/lib/accelstat");
    hint("opt-in", text, fmt::format("{}={} PROGRAM", variable, (folder / file).native()));
  }

  void suggest_setting(std::string_view text, std::string_view assignment) override {
    hint("opt-in", text,
         chart::is_used() ? chart::command_to_set(fmt::format("config.{}", assignment))
                          : fmt::format("accelstat --{}", assignment));
  }

  const control::Reply& found_;
  Sources sources_;
  const activity::Device* device_ = nullptr;  ///< the one that the sources advise on
  bool has_daemon_;
  std::map<Hint, std::vector<std::string>> hints_;  ///< with their devices
  std::set<std::string, std::less<>> vendors_;      ///< on the PCI bus
};

}  // namespace

Diagnosis diagnose(const control::Reply& found, const Settings& settings, bool has_daemon) {
  Examination examination{found, settings.sources, has_daemon};
  for (const activity::Device& device : found.activity) examination.device(device);
  if (!settings.demo) examination.look_for_idle_hardware(settings.sysfs);
  examination.hints();
  examination.notes();
  return examination.result;
}

}  // namespace accelstat::cli
