#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "collectors/host/tape/tape.hpp"
#include "collectors/source.hpp"
#include "daemon/cli/results.hpp"
#include "daemon/devices/device.hpp"

namespace accelstat::cli {

/// Where a machine's files are, and how it is polled.
struct PolledMachine {
  std::string procfs;
  std::string sysfs;
  std::string rootfs;
  Duration poll_interval{};
  bool is_simulated = false;
  /// The ids of devices that have other totals. A polled device of such an id gets a suffix.
  std::set<std::string> taken_ids{};
};

/// Finds and runs all collectors that poll, as the daemon would, but on one thread and by way of a
/// tape. `record` and `replay` both do this, which is why they come to the same totals.
class PolledDevices final : private Supervisor {
 public:
  PolledDevices(host::Tape& tape, const PolledMachine& machine, Sources sources,
                OptionValues options, std::shared_ptr<Kernel> kernel = std::make_shared<Kernel>());

  /// One poll of each device, after a search for devices if that is due. Throws if a tape's answer
  /// is of the wrong type.
  void poll();

  [[nodiscard]] bool is_empty() const { return devices_.empty(); }
  /// As of the last poll.
  void add_totals(Results& results);

 private:
  [[nodiscard]] Time now() const override;
  void on_skipped_input(const Target& target, const Error& error) override;
  void on_warning(const Target& target, const std::string& text) override;
  void on_new_state(const Target& target, const CollectorStatus& status) override;

  void read_clock(const std::string& occasion);
  std::vector<Offer> find_offers();
  [[nodiscard]] std::string unused_name(const std::string& id) const;
  void assign(const std::vector<Offer>& offers);

  host::Tape& tape_;
  PolledMachine machine_;
  OptionValues options_;
  std::vector<std::unique_ptr<Scanner>> scanners_;
  std::set<std::string> notes_;            ///< that have been printed
  std::map<std::string, Device> devices_;  ///< by id
  Time time_;
  Time next_scan_;
};

}  // namespace accelstat::cli
