#pragma once

#include <sys/types.h>

#include <string>

namespace accelstat::bench {

/// The baseline: an exporter written the usual way with prometheus-cpp, running on loopback.
class StockExporter {
 public:
  static bool is_built();

  explicit StockExporter(unsigned series);
  StockExporter(const StockExporter&) = delete;
  StockExporter& operator=(const StockExporter&) = delete;
  ~StockExporter();

  /// What one scrape, not compressed, costs that process.
  [[nodiscard]] double cpu_seconds_of_scrape() const;

 private:
  std::string address_;
  pid_t pid_ = 0;
};

}  // namespace accelstat::bench
