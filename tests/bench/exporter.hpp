#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace accelstat::bench {

/// An exporter that runs on loopback, in a process of its own.
class Exporter {
 public:
  /// The baseline: one written the usual way with prometheus-cpp.
  static Exporter stock(std::size_t series);
  /// If it is not built, this says so.
  static bool lacks_stock();
  static Exporter node_exporter(const std::string& program);
  /// The built daemon, as it comes.
  static Exporter by_default(const std::string& runtime, const std::vector<std::string>& flags);
  /// The same with no collector but those that `flags` turn on.
  static Exporter ours(const std::string& runtime, const std::vector<std::string>& flags);
  /// The same with a simulated card of that many busy threads.
  static Exporter with_card(const std::string& runtime, std::size_t threads);

  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;
  ~Exporter();

  /// On a new connection. Returns the body as it came.
  std::string scrape(bool gzip = false) const;  // NOLINT(modernize-use-nodiscard)
  /// Of all its threads, since it started.
  [[nodiscard]] double cpu_seconds() const;
  [[nodiscard]] double peak_mebibytes() const;

 private:
  enum class Output : std::uint8_t { shown, hidden };

  Exporter(std::vector<std::string> command, const std::string& port,
           Output output = Output::shown);

  std::string address_;
  pid_t pid_ = 0;
};

std::size_t series_in(const std::string& page);

}  // namespace accelstat::bench
