#pragma once

#include <future>

#include "tests/e2e/gpu_machine.hpp"

namespace accelstat::test {

/// Scrapes until it is told to stop. Returns what it found wrong, if anything.
class Auditor {
 public:
  std::string watch(const std::string& address, bool gzip, const std::atomic<bool>& is_over) {
    for (bool is_last = false; !is_last && fault_.empty(); std::this_thread::sleep_for(15ms)) {
      is_last = is_over;
      const Reply reply = Client{address}.get("/metrics", gzip ? "Accept-Encoding: gzip\r\n" : "");
      const Scrape page{gzip ? gunzip(reply.body) : reply.body};  // throws at a repeated series
      check_nothing_fell(page);
      check_gauges(page);
      for (const char* quantity :
           {"cycles", "instructions", "executions", "busy_seconds", "estimated_busy_seconds",
            "usage_seconds", "estimated_core_seconds"}) {
        check_balance(page, quantity, "process");
        check_balance(page, quantity, "workload");
      }
    }
    return fault_;
  }

 private:
  void check_nothing_fell(const Scrape& page) {
    const std::size_t threads = page.count("accelstat_thread_cycles_total", {{"engine", "dpa"}});
    if (std::exchange(threads_, threads) > threads) fault_ = "a series has gone";
    if (page.count("accelstat_device_info") < 2) fault_ = "a device has gone";
    for (const auto& [name, series] : page.metrics) {
      if (!name.ends_with("_total") && !name.ends_with("_peak_bytes")) continue;
      for (const auto& [labels, value] : series) {
        if (std::exchange(seen_[name][labels], value) > value) fault_ = name + " fell";
      }
    }
  }

  void check_gauges(const Scrape& page) {
    const std::string of_processes = "accelstat_process_memory_bytes";
    const std::string of_workloads = "accelstat_workload_memory_bytes";
    if (page.sum(of_processes) != page.sum(of_workloads)) fault_ = "the memory does not add up";
    for (const std::string level : {"process", "workload"}) {
      for (const auto& [labels, bytes] : page.select("accelstat_" + level + "_memory_bytes")) {
        if (page.sum("accelstat_" + level + "_memory_peak_bytes", labels) < bytes)
          fault_ = "a " + level + " holds more than its peak";
      }
    }
    for (const auto& [labels, bytes] : page.select("accelstat_device_memory_bytes")) {
      if (page.sum("accelstat_device_memory_capacity_bytes", labels) < bytes)
        fault_ = "a device holds more than its capacity";
    }
  }

  void check_balance(const Scrape& page, const char* quantity, const char* level) {
    const std::string parts = fmt::format("accelstat_{}_{}_total", level, quantity);
    for (const auto& [device, whole] :
         page.select(fmt::format("accelstat_device_{}_total", quantity))) {
      double sum = 0;
      for (const auto& [labels, part] : page.select(parts, device))
        sum += labels.contains("partition") == device.contains("partition") ? part : 0;
      if (std::abs(sum - whole) < 1e-10) continue;
      fault_ = fmt::format("{} of {} is {} of {}", parts, device.at("device"), sum, whole);
    }
  }

  std::map<std::string, std::map<Labels, double>> seen_;
  std::size_t threads_ = 0;
  std::string fault_;
};

inline unsigned storm_seed() {
  const char* chosen = std::getenv("ACCELSTAT_STORM_SEED");
  return chosen != nullptr ? static_cast<unsigned>(std::stoul(chosen)) : 1;
}

/// Three rounds, while two auditors scrape.
void weather(auto& storm) {
  /// Ends the auditors also when a check fails.
  struct Ending {
    ~Ending() { is_over = true; }
    std::atomic<bool>& is_over;
  };

  std::atomic<bool> is_over = false;
  const auto audit = [&](bool gzip) {
    return Auditor{}.watch(storm.daemon->address, gzip, is_over);
  };
  auto plain = std::async(std::launch::async, audit, false);
  auto packed = std::async(std::launch::async, audit, true);
  {
    const Ending ending{is_over};
    for (int round = 0; round < 3; ++round) storm.round();
    storm.await_truth();
  }
  CHECK_NOTHROW(storm.daemon->process.wait_for_log("settings reloaded"));
  CHECK_NOTHROW(storm.daemon->process.wait_for_log("reload refused"));
  CHECK_THAT(plain.get(), Catch::Matchers::Equals(""));
  CHECK_THAT(packed.get(), Catch::Matchers::Equals(""));
}

}  // namespace accelstat::test
