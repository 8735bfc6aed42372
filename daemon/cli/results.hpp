#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "collectors/file_format.hpp"
#include "collectors/model/work.hpp"
#include "daemon/devices/snapshot.hpp"
#include "daemon/ledger/settings.hpp"

namespace accelstat::cli {

/// For a ledger that is read once: no limit, no warm-up, and nothing that ends is dropped.
inline constexpr SeriesSettings kKeepEverything{.limit = SeriesSettings::kNoLimit,
                                                .linger = std::chrono::years{100}};

/// One execution.
struct Execution {
  Execution(std::string device, const Owner& owner, const timeline::Span& execution);

  std::string device;
  std::string process_id;
  std::string thread_id;
  std::uint64_t start_ns;
  Work work;
};

/// The id and the name of a row's "process" or "thread".
std::string task_of(const LabelSet& labels, const std::string& task);

/// What replay, record and stat print.
struct Results {
  std::vector<DeviceView> devices;
  std::vector<Execution> spans;
  std::map<std::string, std::vector<Run>> runs;  ///< by device
  std::set<std::string> polled;  ///< the ids of those that the polling collectors measured
};

enum class Format : std::uint8_t { table, json, prometheus };

std::string render(const Results& results, Format format);

}  // namespace accelstat::cli
