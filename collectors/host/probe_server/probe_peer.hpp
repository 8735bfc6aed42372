#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "collectors/host/probe_server/probe_health.hpp"
#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/host/probe_server/probe_packet.hpp"
#include "collectors/host/probe_server/probe_threads.hpp"

namespace accelstat::host {

/// One connection from a probe. Nothing that it says is trusted but as a claim about itself.
class ProbePeer {
 public:
  /// The server's, which outlives its peers.
  struct Setting {
    std::shared_ptr<Proc> proc;
    ProbeHub& hub;
    ProbeHub::Subscriptions subscriptions;
    std::function<void(ProbeError, const IdentityPtr&, const std::string& text)> report_error;
    std::size_t names = 0;  ///< that all peers keep
  };

  ProbePeer(std::uint64_t id, Descriptor socket, IdentityPtr process, ProbeTenant& tenant,
            Setting& setting);
  ProbePeer(const ProbePeer&) = delete;
  ProbePeer& operator=(const ProbePeer&) = delete;
  ~ProbePeer();

  /// Takes what has come, as far as the tenant's bytes go. Returns false if it is to be closed.
  bool read(Time now);
  /// Tells the probe so, lets it send no more, and counts what it has sent as a loss.
  void refuse(Time now);
  /// Tells the probe what the devices' subscriptions mean for it, and ends grants that are overdue.
  void follow_subscriptions(Time now);

  /// Whether it has lately launched on the device, and can trace there.
  [[nodiscard]] bool could_trace(const std::string& device, Time now) const;
  [[nodiscard]] bool has_grant(const std::string& device) const { return grants_.contains(device); }
  void take_grant(const std::string& device, Time now);
  /// Whoever has the least has waited longest.
  [[nodiscard]] std::pair<Time, Time> last_grant() const {
    return {tenant_.last_grant, last_grant_};
  }

 private:
  struct Gpu {
    std::string address;
    bool can_trace;
    std::string device{};  ///< empty while the daemon has none there
    Time last_launch{};
  };

  struct TraceGrant {
    std::uint32_t gpu;
    std::uint64_t most_bytes;  ///< 0 once it has been taken back
    Time begun;
  };

  Result<void> take_packet(Bytes packet);
  Result<void> take(const wire::Hello& hello);
  Result<void> take(const wire::Gpu& description);
  Result<void> take(const wire::Kernels& kernels);
  Result<void> take(const wire::Dropped& dropped);
  Result<void> take(const wire::Trouble& trouble);
  Result<void> take(const wire::Trace& trace);
  Result<void> take(const wire::GrantEnded& over);
  Result<void> take(const wire::Dispatch& dispatch);
  Result<void> take(const WithText<wire::Ranges>& ranges);
  Result<void> take(const WithText<wire::Range>& range);
  Result<void> take(const WithText<wire::KernelName>& name);
  /// Whether a span is to be kept. If one is wanted and is not, it has been counted.
  bool admits_span(const Gpu& gpu, std::size_t size);
  Result<Gpu*> host_for(std::uint16_t channel);

  Result<Gpu*> gpu_numbered(std::uint32_t number);
  [[nodiscard]] std::string device_at(const std::string& address) const;
  IdentityPtr who_is(std::uint64_t thread);
  [[nodiscard]] std::shared_ptr<const std::string> name_of(std::uint64_t kernel) const;
  LaunchKey launcher(std::uint64_t thread, std::uint64_t kernel);
  /// Returns false if that GPU has no grant.
  bool end_grant(std::uint32_t gpu, std::optional<ProbeTrace> trace);
  void finish(const std::string& device, const TraceGrant& grant,
              std::optional<ProbeTrace> trace = {});
  [[nodiscard]] bool is_wanted() const;
  template <class Record>
  bool send(const Record& record);
  void report_if_trace_is_missed();
  void report_error(const wire::Trouble& trouble);
  void report_error(ProbeError error, const std::string& text);

  std::uint64_t id_;
  Descriptor socket_;
  ProbeTenant& tenant_;
  Setting& setting_;
  ProbeThreads threads_;

  std::optional<wire::Platform> platform_;
  std::map<std::uint32_t, Gpu> gpus_;
  std::map<std::string, TraceGrant> grants_;                           ///< by device
  std::map<std::uint64_t, std::shared_ptr<const std::string>> names_;  ///< by kernel
  std::optional<bool> told_wanted_;
  std::optional<wire::Trouble> why_no_traces_;  ///< until it has been reported
  bool has_told_of_timeline_ = false;
  bool is_refused_ = false;
  Time last_grant_;

  // While a packet is read.
  Time now_;
  Descriptor passed_;
  std::size_t span_bytes_ = 0;
};

}  // namespace accelstat::host
