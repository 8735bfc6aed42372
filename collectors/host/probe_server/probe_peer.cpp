#include "collectors/host/probe_server/probe_peer.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "collectors/host/probe_server/discard.hpp"
#include "collectors/model/device_info.hpp"
#include "common/base/text.hpp"
#include "common/protocol/kernel_name.hpp"
#include "common/timeline/range_arguments.hpp"

namespace accelstat::host {
namespace {

using namespace std::chrono_literals;
using wire::kMostNanoseconds;

/// A probe gives up on a trace a little sooner.
constexpr Duration kLongestGrant = 35s;
constexpr std::uint64_t kMostWaves = std::uint64_t{1} << 52U;
constexpr std::uint64_t kMostExecutions = UINT32_MAX;
/// What a packet costs beside its bytes.
constexpr std::size_t kPacketCost = 256;

}  // namespace

ProbePeer::ProbePeer(std::uint64_t id, Descriptor socket, IdentityPtr process, ProbeTenant& tenant,
                     Setting& setting)
    : id_(id),
      socket_(std::move(socket)),
      tenant_(tenant),
      setting_(setting),
      threads_(*setting.proc, std::move(process), tenant) {
  ++tenant_.connections;
}

ProbePeer::~ProbePeer() {
  --tenant_.connections;
  tenant_.names -= names_.size();
  setting_.names -= names_.size();
  hang_up(std::move(socket_));
  for (const auto& [device, grant] : grants_) finish(device, grant);
  for (const auto& [number, gpu] : gpus_) setting_.hub.close(gpu.device, id_);
}

bool ProbePeer::read(Time now) {
  now_ = now;
  // The others get their turn, too.
  for (int packets = 0; packets < 64 && (is_refused_ || tenant_.bytes.left(now) > 0); ++packets) {
    ProbePacket packet;
    receive(socket_.get(), packet);
    // A probe that left without reading all that we sent says so once, before its last packets.
    if (packet.size < 0) return errno == EAGAIN || errno == EINTR || errno == ECONNRESET;
    if (packet.size == 0) {
      discard(std::move(packet.passed));
      return false;
    }
    const Bytes bytes{packet.bytes.data(), static_cast<std::size_t>(packet.size)};
    passed_ = std::move(packet.passed);
    const auto taken =
        packet.is_cut ? fail(Reason::corrupt, "a packet is too large") : take_packet(bytes);
    discard(std::move(passed_));
    tenant_.bytes.spend(bytes.size() + kPacketCost - std::exchange(span_bytes_, 0));
    if (!taken) {
      report_error(
          taken.error().reason == Reason::unsupported ? ProbeError::version : ProbeError::malformed,
          "its connection is closed: " + taken.error().message);
      return false;
    }
    if (tenant_.bytes.left(now) <= 0) {
      report_error(ProbeError::bytes, "its pod or user sends too much, and is read more slowly");
    }
  }
  return true;
}

void ProbePeer::refuse(Time now) {
  is_refused_ = true;
  send(wire::make<wire::Refused>());
  // From here on a packet either has arrived or fails to be sent, so it is counted exactly once.
  ::shutdown(socket_.get(), SHUT_RD);
  read(now);
}

Result<void> ProbePeer::take_packet(Bytes packet) {
  const auto records = parse_probe_packet(packet);
  if (!records) return Failure{records.error()};
  for (const ProbeRecord& record : *records) {
    if (std::holds_alternative<wire::Hello>(record) == platform_.has_value()) {
      return fail(Reason::corrupt, "a hello must come first, and only once");
    }
    if (auto taken = std::visit([this](const auto& each) { return this->take(each); }, record);
        !taken) {
      return taken;
    }
  }
  if (passed_) return fail(Reason::corrupt, "a descriptor came without a trace");
  return {};
}

Result<void> ProbePeer::take(const wire::Hello& hello) {
  if (hello.magic != wire::kMagic) return fail(Reason::corrupt, "it is no probe of accelstat's");
  if (hello.version != wire::kVersion) {
    return fail(Reason::unsupported, "it speaks version {}, and this daemon {}; upgrade the daemon",
                hello.version, wire::kVersion);
  }
  platform_ = hello.platform;
  if (platform_ == wire::Platform::ranges) {
    const std::string host{kHostDevice};
    gpus_.emplace(0, Gpu{host, false, device_at(host)});
  }
  return {};
}

Result<void> ProbePeer::take(const wire::Gpu& description) {
  if (description.gpu >= wire::kMostGpus || gpus_.contains(description.gpu)) {
    return fail(Reason::corrupt, "GPU number {} is too high, or is given twice", description.gpu);
  }
  const auto& text = description.address;
  Gpu gpu{lower_case({text.begin(), std::ranges::find(text, '\0')}), description.can_trace != 0};
  gpu.device = device_at(gpu.address);
  if (gpu.device.empty()) {
    report_error(
        ProbeError::unknown_gpu,
        fmt::format("its work on {} is not counted: no {} collector runs there",
                    in_quotes(gpu.address), platform_ == wire::Platform::cuda ? "cuda" : "sqtt"));
  }
  gpus_.emplace(description.gpu, std::move(gpu));
  return {};
}

/// The partitions of an AMD GPU give their number as the PCI function.
std::string ProbePeer::device_at(const std::string& address) const {
  for (const std::string& device : {address, address.substr(0, address.rfind('.')) + ".0"}) {
    const auto subscription = setting_.subscriptions.find(device);
    if (subscription != setting_.subscriptions.end() && subscription->second.platform == platform_)
      return device;
  }
  return "";
}

Result<ProbePeer::Gpu*> ProbePeer::gpu_numbered(std::uint32_t number) {
  const auto gpu = gpus_.find(number);
  if (gpu == gpus_.end()) return fail(Reason::corrupt, "GPU number {} was never given", number);
  return &gpu->second;
}

IdentityPtr ProbePeer::who_is(std::uint64_t thread) {
  const auto who = threads_.find(thread, now_);
  if (!who)
    report_error(ProbeError::series, "its pod or user has too many new threads to name them all");
  return who.value_or(threads_.process());
}

Result<void> ProbePeer::take(const WithText<wire::KernelName>& name) {
  if (name.kernel == 0 || name.text.empty() || names_.contains(name.kernel)) return {};
  if (tenant_.names >= ProbeTenant::kMostNames || setting_.names >= ProbeTenant::kMostNamesOfAll) {
    report_error(ProbeError::series, "it has too many kernels to keep all their names");
    return {};
  }
  ++tenant_.names;
  ++setting_.names;
  names_[name.kernel] =
      std::make_shared<const std::string>(name.text.substr(0, kernel_names::kLongestName));
  return {};
}

std::shared_ptr<const std::string> ProbePeer::name_of(std::uint64_t kernel) const {
  const auto found = names_.find(kernel);
  return found != names_.end() ? found->second : nullptr;
}

LaunchKey ProbePeer::launcher(std::uint64_t thread, std::uint64_t kernel) {
  return {id_, tenant_.id, kernel, who_is(thread), name_of(kernel)};
}

Result<void> ProbePeer::take(const wire::Kernels& kernels) {
  return gpu_numbered(kernels.gpu).map([&](Gpu* gpu) {
    gpu->last_launch = now_;
    if (kernels.executions > kMostExecutions || kernels.nanoseconds > kMostNanoseconds ||
        kernels.waves > kMostWaves) {
      setting_.hub.lose(gpu->device, kImplausibleLoss, 1);
    } else if (is_refused_) {
      setting_.hub.lose(gpu->device, loss_for(wire::Drop::refused), kernels.executions);
    } else if (!gpu->device.empty()) {
      setting_.hub.add(gpu->device, launcher(kernels.thread, kernels.kernel),
                       {kernels.executions, kernels.nanoseconds, kernels.waves});
    }
  });
}

Result<void> ProbePeer::take(const wire::Dropped& dropped) {
  return gpu_numbered(dropped.gpu).map([&](const Gpu* gpu) {
    const std::uint64_t count = std::min(dropped.count, kMostExecutions);
    if (dropped.reason == wire::Drop::timeline) {
      setting_.hub.drop_spans(gpu->device, count);
    } else if (static_cast<std::size_t>(dropped.reason) < kDropNames.size()) {
      setting_.hub.lose(gpu->device, loss_for(dropped.reason), count);
    }
  });
}

Result<void> ProbePeer::take(const wire::Trouble& trouble) {
  const bool is_about_traces = trouble.fault == wire::Fault::unknown_sdk ||
                               trouble.fault == wire::Fault::traces_refused ||
                               trouble.fault == wire::Fault::unprepared;
  if (is_about_traces) {
    why_no_traces_ = trouble;
  } else {
    report_error(trouble);
  }
  return {};
}

/// That a probe takes no traces matters only once a GPU on which it works wants one.
void ProbePeer::report_if_trace_is_missed() {
  const auto misses_trace = [&](const auto& entry) {
    const Gpu& gpu = entry.second;
    return !gpu.can_trace && !gpu.device.empty() && gpu.last_launch != Time{} &&
           setting_.subscriptions.at(gpu.device).trace_bytes > 0;
  };
  if (!why_no_traces_ || std::ranges::none_of(gpus_, misses_trace)) return;
  report_error(*why_no_traces_);
  why_no_traces_.reset();
}

Result<void> ProbePeer::take(const wire::Trace& trace) {
  const IdentityPtr& process = threads_.process();
  auto file = open_sealed(std::move(passed_),
                          fmt::format("a trace of process {}", process ? process->process->id : 0));
  const auto gpu = gpu_numbered(trace.gpu);
  if (!file || !gpu) return Failure{file ? gpu.error() : file.error()};
  const auto grant = grants_.find((*gpu)->device);
  if (grant != grants_.end() && grant->second.most_bytes > 0 &&
      file->stamp().size > grant->second.most_bytes) {
    return fail(Reason::corrupt, "a trace is larger than its grant allowed");
  }
  if (!end_grant(trace.gpu, ProbeTrace{launcher(trace.thread, trace.kernel), *std::move(file)})) {
    setting_.hub.lose((*gpu)->device, loss_for(wire::Drop::trace), 1);
  }
  return {};
}

Result<void> ProbePeer::take(const wire::GrantEnded& over) {
  end_grant(over.gpu, std::nullopt);
  return {};
}

bool ProbePeer::admits_span(const Gpu& gpu, std::size_t size) {
  span_bytes_ += size;
  if (!setting_.hub.has_timeline || gpu.device.empty()) return false;
  if (!is_refused_ && tenant_.spans.take(now_)) return true;
  setting_.hub.drop_spans(gpu.device, 1);
  return false;
}

Result<void> ProbePeer::take(const wire::Dispatch& dispatch) {
  return gpu_numbered(dispatch.gpu).map([&](const Gpu* gpu) {
    if (!admits_span(*gpu, sizeof dispatch)) return;
    std::string name = dispatch.kernel != 0 ? fmt::format("kernel {}", dispatch.kernel) : "kernel";
    if (const auto known = name_of(dispatch.kernel)) name = *known;
    setting_.hub.add(gpu->device, who_is(dispatch.thread),
                     {timeline::Kind::dispatch, std::move(name), dispatch.start_ns,
                      std::min(dispatch.nanoseconds, kMostNanoseconds)});
  });
}

Result<ProbePeer::Gpu*> ProbePeer::host_for(std::uint16_t channel) {
  if (platform_ != wire::Platform::ranges || channel >= ranges::kChannelNames.size()) {
    return fail(Reason::corrupt, "ranges came from a GPU's probe, or on a channel above 31");
  }
  return gpu_numbered(0);
}

Result<void> ProbePeer::take(const WithText<wire::Ranges>& ranges) {
  return host_for(ranges.channel).map([&](const Gpu* host) {
    if (ranges.completed > kMostExecutions || ranges.nanoseconds > kMostNanoseconds) {
      setting_.hub.lose(host->device, kImplausibleLoss, 1);
    } else if (is_refused_) {
      setting_.hub.lose(host->device, loss_for(wire::Drop::refused), ranges.completed);
    } else if (!host->device.empty()) {
      setting_.hub.add(host->device, tenant_.id,
                       {who_is(ranges.thread), ranges.channel,
                        std::string{ranges.text.substr(0, wire::kLongestText)}},
                       ranges::Sum{ranges.completed, ranges.nanoseconds});
    }
  });
}

Result<void> ProbePeer::take(const WithText<wire::Range>& range) {
  return host_for(range.channel).map([&](const Gpu* host) {
    const bool is_known = range.kind <= static_cast<std::uint32_t>(timeline::Kind::marker);
    if (!is_known || !admits_span(*host, sizeof(wire::Range) + range.text.size())) return;
    std::string_view text = range.text;
    const auto next = [&] { return take_until(text, '\0').substr(0, wire::kLongestText); };
    // Braces take their parts in order.
    setting_.hub.add(host->device, who_is(range.thread),
                     {static_cast<timeline::Kind>(range.kind), std::string{next()}, range.start_ns,
                      std::min(range.nanoseconds, kMostNanoseconds),
                      ranges::arguments_of({range.channel, range.level, next(), next(), next()})});
  });
}

bool ProbePeer::end_grant(std::uint32_t gpu, std::optional<ProbeTrace> trace) {
  const auto grant =
      std::ranges::find(grants_, gpu, [](const auto& each) { return each.second.gpu; });
  if (grant == grants_.end()) return false;
  finish(grant->first, grant->second, std::move(trace));
  grants_.erase(grant);
  return true;
}

void ProbePeer::finish(const std::string& device, const TraceGrant& grant,
                       std::optional<ProbeTrace> trace) {
  tenant_.pay_for_grant(grant.begun, Clock::now());
  if (grant.most_bytes == 0) trace.reset();
  setting_.hub.end_grant(device, std::move(trace));
}

template <class Record>
bool ProbePeer::send(const Record& record) {
  return ::send(socket_.get(), &record, sizeof record, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

/// Until it has named its GPUs, it may use any of its kind.
bool ProbePeer::is_wanted() const {
  return std::ranges::any_of(setting_.subscriptions, [this](const auto& entry) {
    const auto uses = [&](const auto& gpu) { return gpu.second.device == entry.first; };
    return entry.second.is_counting && entry.second.platform == platform_ &&
           (gpus_.empty() || std::ranges::any_of(gpus_, uses));
  });
}

void ProbePeer::follow_subscriptions(Time now) {
  if (!platform_) return;
  for (auto& [number, gpu] : gpus_) {
    if (gpu.device.empty()) gpu.device = device_at(gpu.address);
  }
  report_if_trace_is_missed();
  if (!has_told_of_timeline_) {
    has_told_of_timeline_ = setting_.hub.has_timeline || send(wire::make<wire::Timeline>(0U));
  }
  const bool wanted = is_wanted();
  // A probe that is left on tells the next daemon what was missed.
  if (told_wanted_ != wanted && !setting_.hub.is_closing &&
      send(wire::make<wire::Wanted>(wanted ? 1U : 0U))) {
    told_wanted_ = wanted;
  }
  std::erase_if(grants_, [&](auto& entry) {
    const bool is_overdue = now - entry.second.begun >= kLongestGrant;
    if (is_overdue) finish(entry.first, entry.second);
    return is_overdue;
  });
  for (auto& [device, grant] : grants_) {
    const bool is_unwanted =
        setting_.subscriptions.at(device).trace_bytes == 0 && grant.most_bytes > 0;
    if (is_unwanted && send(wire::make<wire::TraceGrant>(grant.gpu, 0U))) grant.most_bytes = 0;
  }
}

bool ProbePeer::could_trace(const std::string& device, Time now) const {
  return now >= tenant_.no_grants_until && std::ranges::any_of(gpus_, [&](const auto& entry) {
           const Gpu& gpu = entry.second;
           return gpu.can_trace && gpu.device == device && gpu.last_launch > now - 2s;
         });
}

void ProbePeer::take_grant(const std::string& device, Time now) {
  const std::uint64_t most_bytes = setting_.hub.begin_grant(device);
  if (most_bytes == 0) return;
  const auto busiest = std::ranges::max_element(gpus_, {}, [&](const auto& entry) {
    const Gpu& gpu = entry.second;
    return gpu.can_trace && gpu.device == device ? gpu.last_launch : Time::min();
  });
  tenant_.last_grant = last_grant_ = now;
  grants_[device] = {busiest->first, most_bytes, now};
  if (!send(wire::make<wire::TraceGrant>(busiest->first, most_bytes)))
    end_grant(busiest->first, std::nullopt);
}

void ProbePeer::report_error(const wire::Trouble& trouble) {
  if (const auto explained = explain(trouble, *platform_)) {
    report_error(explained->first, explained->second);
  }
}

void ProbePeer::report_error(ProbeError error, const std::string& text) {
  setting_.report_error(error, threads_.process(), text);
}

}  // namespace accelstat::host
