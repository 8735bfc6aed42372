#pragma once

#include <map>
#include <string>

#include "daemon/devices/snapshot.hpp"

namespace accelstat::test {

using Labels = std::map<std::string, std::string>;

/// A page of Prometheus's text format. Reading one throws if a line is malformed, a series is
/// repeated, or a family is split.
class Scrape {
 public:
  explicit Scrape(const std::string& page);
  /// What the daemon would serve for one device.
  explicit Scrape(const DeviceSnapshot& device);

  /// The series of a metric that have at least these labels.
  [[nodiscard]] std::map<Labels, double> select(const std::string& name,
                                                const Labels& labels = {}) const;
  [[nodiscard]] double sum(const std::string& name, const Labels& labels = {}) const;
  [[nodiscard]] std::size_t count(const std::string& name, const Labels& labels = {}) const {
    return select(name, labels).size();
  }

  std::map<std::string, std::map<Labels, double>> metrics;
  std::map<std::string, std::string> types;
  std::map<std::string, std::string> helps;
};

}  // namespace accelstat::test
