#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "tests/support/client.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scrape.hpp"

namespace accelstat::test {

using Words = std::vector<std::string>;

struct Launch {
  Words environment{};  ///< NAME=VALUE
  std::string input{};
  fs::path error_path{};  ///< where standard error goes, if not to err()
};

/// A child process. It is killed with its owner, or with the test if that dies.
class Process {
 public:
  explicit Process(const Words& command, const Launch& launch = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;
  bool has_ended();
  /// The exit status, or 128 + the signal.
  int wait();

  [[nodiscard]] std::string out() const { return contents(folder_ / "out"); }
  [[nodiscard]] std::string err() const { return contents(folder_ / "err"); }
  /// Waits for `text` on standard error, and returns the word that follows it.
  std::string wait_for_log(const std::string& text);

 private:
  TempDir folder_;
  pid_t pid_;
  std::optional<int> status_;
};

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

Outcome run(const Words& command, const Launch& launch = {});

/// The command line of the built accelstat.
Words accelstat(Words arguments);

/// The built daemon, serving on a free loopback port, with a runtime folder of its own unless
/// one is given. It looks for no DPA card or NVIDIA GPU unless given their collector's flag or
/// --demo, and counts no ranges unless given theirs. Unless the test has ended it, it must exit
/// with 0 on SIGTERM, which is also how sanitizers are heard.
class Daemon {
 public:
  explicit Daemon(Words flags, const Launch& launch = {});
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  [[nodiscard]] Scrape scrape() const { return Scrape{Client{address}.get("/metrics").body}; }
  /// Waits until the series add up to `value`.
  [[nodiscard]] bool reaches(double value, const std::string& metric,
                             const Labels& labels = {}) const;
  /// Waits until they add up to more than 0.
  [[nodiscard]] bool shows(const std::string& metric, const Labels& labels = {}) const;
  /// Waits until there is no such series.
  [[nodiscard]] bool lacks(const std::string& metric, const Labels& labels = {}) const;

  TempDir folder;
  fs::path runtime;
  Process process;
  std::string address;
};

}  // namespace accelstat::test
