#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>
#include "collectors/advisor.hpp"
#include "collectors/collector.hpp"
#include "collectors/file_format.hpp"
#include "collectors/host/host.hpp"
#include "common/base/options.hpp"

namespace accelstat {

/// The option values that any source may read.
struct General {
  Duration poll_interval{};
  bool is_demo = false;
  bool measures_memory = true;
  bool measures_energy = true;
  bool measures_vitals = true;
  bool names_kernels = false;
  /// For a short measurement, perhaps beside the daemon, in which no counter that runs is touched.
  bool is_brief = false;
  bool is_recording = false;
  /// The devices and collectors that a daemon runs meanwhile.
  std::set<std::pair<std::string, std::string>> in_use{};
  /// A source's check sets it, so that workloads prepare from their start.
  bool takes_live_traces = false;

  /// The time between two scans of a source.
  [[nodiscard]] Duration scan_interval() const {
    using namespace std::chrono_literals;
    return std::clamp<Duration>(std::min<Duration>(poll_interval, 1min) * 10, 500ms, 1min);
  }
};

/// Something that a scan found and that an operator should know. It is logged once.
struct Note {
  std::string text;
  bool is_warning = false;
  const Remedy* remedy = nullptr;

  bool operator==(const Note&) const = default;
};

inline constexpr Remedy kUseHostPids{"podman run --pid=host ...  # hostPID: true in a pod"};

/// For a source whose drivers give the host's pids, where /proc does not show those.
inline Note note_on_container_pids() {
  return {
      "path.procfs shows a container's pids, so jobs and kfd get no process and fdinfo misses "
      "other containers; use the host's pid namespace, or mount its /proc and set --path.procfs",
      true, &kUseHostPids};
}

/// What one scan found.
struct Inventory {
  /// Touches no hardware, so new settings apply even while the next scan hangs.
  std::function<std::vector<Offer>(const OptionValues&)> offers = [](const OptionValues&) {
    return std::vector<Offer>{};
  };
  std::vector<std::string> found{};  ///< in any form; the offers change only if this does
  std::vector<Note> notes{};
  /// What a command says if there is no offer.
  std::optional<Error> why_none{};
  /// More collectors for the devices that all sources offer.
  std::function<std::vector<Offer>(std::span<const Offer>)> add_ons{};
};

/// Looks for one source's hardware, on a thread of its own.
class Scanner {
 public:
  virtual ~Scanner() = default;

  /// The daemon calls it before each scan.
  virtual void configure(const OptionValues& /*values*/) {}
  /// It may block. `is_suspended` means that an operator has stopped or paused the collector that
  /// has the source's name, on some device.
  virtual Inventory scan(Time now, bool is_suspended) = 0;
};

struct Simulation {
  Host host;
  std::function<void()> work;  ///< brings its devices up to the present
};

/// All that one family of hardware adds to accelstat. Any of its functions may be null.
struct Source {
  std::string_view name;
  std::string_view devices{};  ///< what to call them, such as "AMD GPUs"
  /// Under --demo only such a source is scanned, and otherwise none is.
  bool is_simulated = false;
  /// Some of its offers are polled: see Offer. Its scanner asks only through host::taped() too.
  bool is_polled = false;
  std::span<const OptionRow> options{};
  std::span<const Metric* const> metrics{};  ///< those that only it publishes
  std::span<const FileFormat> formats{};
  std::span<const PciDriver> drivers{};

  /// Completes its values, or refuses a bad reload before anything changes.
  Result<void> (*check)(OptionValues&) = nullptr;
  /// The devices that the settings alone define. It must not block.
  std::vector<Offer> (*offers)(const Host&, const OptionValues&) = nullptr;
  /// These two go together.
  bool (*wants_scans)(const OptionValues&) = nullptr;
  std::unique_ptr<Scanner> (*scanner)(const Host&) = nullptr;
  void (*advise)(Advisor&) = nullptr;
  /// A machine on which the other sources find simulated devices, for `record --demo`.
  Result<Simulation> (*simulate)(const Host&) = nullptr;
  /// Gives the exit status if the program's arguments make it one of this source's child processes.
  std::optional<int> (*run_child)(std::span<const char* const> arguments) = nullptr;

  [[nodiscard]] bool is_scanned(const OptionValues& values) const {
    return scanner != nullptr && is_simulated == values.get<General>().is_demo &&
           wants_scans(values);
  }
};

using Sources = std::span<const Source* const>;

/// The usual Source::scanner.
template <class Kind>
std::unique_ptr<Scanner> make_scanner(const Host& host) {
  return std::make_unique<Kind>(host);
}

/// Those that accelstat is built with.
Sources all_sources();

}  // namespace accelstat
