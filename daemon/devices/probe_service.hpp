#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "collectors/host/probe_server/probe_server.hpp"
#include "common/base/worker.hpp"
#include "daemon/system/settings.hpp"

namespace accelstat {

/// The probe socket, and the thread that serves it.
class ProbeService {
 public:
  explicit ProbeService(const Host& host) : hub_(host.probes), proc_(host.proc) {}
  ProbeService(const ProbeService&) = delete;
  ProbeService& operator=(const ProbeService&) = delete;
  ~ProbeService() { request_stop(); }

  /// What probes send from now on waits in their sockets until start().
  Result<void> listen(const Settings& settings);
  /// Tells the workloads that start from now on whether to prepare for live traces, and whether to
  /// name their kernels.
  void announce(const General& general) const;
  void start();
  [[nodiscard]] host::ProbeHealth health() const { return server_->health(); }

  void request_stop();
  bool wait_until(Time deadline) { return !worker_ || worker_->wait_until(deadline); }

 private:
  std::shared_ptr<host::ProbeHub> hub_;
  std::shared_ptr<host::Proc> proc_;
  std::filesystem::path path_;
  std::optional<host::ProbeServer> server_;
  std::optional<Worker> worker_;
};

}  // namespace accelstat
