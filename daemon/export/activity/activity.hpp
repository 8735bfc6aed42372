#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>
#include "collectors/model/device_info.hpp"

/// What is happening now, as `top`, the status page and `doctor` show it.
namespace accelstat::activity {

struct Figure {
  double value = 0;
  bool is_exact = true;
  bool is_self_reported = false;  ///< by a workload's probe
};

/// Of an engine, a process or a thread.
struct Usage {
  std::string id{};
  std::string name{};
  std::string workload{};
  /// `busy`, `usage`, `cores`, `tensor`, `cycles`, `instructions` and `executions`, each a second,
  /// `ipc`, and `memory` in bytes. What is not measured is absent.
  std::map<std::string, Figure> figures{};

  [[nodiscard]] double value(const std::string& figure) const {
    const auto found = figures.find(figure);
    return found != figures.end() ? found->second.value : 0;
  }
};

template <class Part>
struct UsageOf : Usage {
  std::vector<Part> parts{};  ///< those that did work, the busiest first
  std::size_t more = 0;       ///< parts that are left out
};
using Process = UsageOf<Usage>;

struct Engine : UsageOf<Process> {
  std::string partition{};
};

/// `watts`, of a device and of its workloads.
using Power = UsageOf<Usage>;

/// A process that holds memory.
struct Holder {
  std::string id{};
  std::string name{};
  std::string workload{};
  std::uint64_t bytes = 0;
  std::uint64_t peak_bytes = 0;
};

/// One kind of memory, of a device or of one partition.
struct Pool {
  std::string name{};  ///< `device` or `host`
  std::string partition{};
  std::map<std::string, std::uint64_t> bytes{};  ///< `used` and `capacity`, where they are known
  std::vector<Holder> parts{};                   ///< the largest first
  std::size_t more = 0;
};

struct Allocation {
  std::string workload{};
  std::string partition{};
  std::map<std::string, double> shares{};  ///< of the device: `allocated` and, if known, `used`
};

struct Collector {
  std::string name;
  std::string state;
  std::map<std::string, std::string> methods;  ///< by quantity
  std::uint64_t denials = 0;                   ///< errors of that reason, since the daemon started
  /// Why it lacks some figures, by their name.
  std::map<std::string, std::string> missing{};
};

/// A sentence for an operator.
struct Notice {
  std::string kind{};  ///< `fault`, `idle` or `note`
  std::string text{};
};

struct Device {
  std::string id;
  std::string vendor;
  std::string model;
  std::string driver;
  bool simulated = false;
  std::vector<Collector> collectors{};
  /// The time that the figures cover. It is 0, and there are none, before two polls.
  double seconds = 0;
  std::vector<Engine> engines{};
  std::string uuid{};
  std::string index{};
  bool is_present = true;
  std::vector<Pool> memory{};
  std::vector<Allocation> allocations{};
  Power power{};
  /// `celsius` of the hottest sensor, and `hertz`. Since the daemon started, the seconds
  /// `throttled_by_power` and `throttled_by_thermal`, and the counts `xid`, `ecc_corrected` and
  /// `ecc_uncorrected`. What is not measured is absent.
  std::map<std::string, double> vitals{};
  std::vector<Usage> kernels{};  ///< by name and workload, the busiest first

  /// The device at a glance: `use`, as a share of its busiest engine, or a DPA's busy `threads`;
  /// `memory` and its `capacity`; and `watts`. What is not measured is absent.
  std::map<std::string, Figure> summary{};
  std::vector<Usage> waiting{};  ///< processes that hold memory and are on no engine's list
  std::vector<Notice> notices{};
};

using Devices = std::vector<Device>;

/// All that `top` and the status page show.
struct Node {
  std::string name{};
  Devices devices{};
  std::vector<Notice> notices{};
};

/// Leaves out what is no accelerator, unless it has work to show, but keeps its notices.
Node node_of(std::string name, Devices devices, std::vector<Notice> notices);

/// Such as "1.5GiB".
std::string bytes_text(double bytes);

inline bool has_no_accelerator(const Devices& devices) {
  return std::ranges::all_of(devices, [](const Device& each) { return !is_accelerator(each.id); });
}

/// By `figure`, and then by the others in turn, and then by id.
bool is_busier(const Usage& one, const Usage& other, const std::string& figure = "busy");

}  // namespace accelstat::activity
