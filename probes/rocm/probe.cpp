// libaccelstat-rocm.so, a tool of rocprofiler-sdk that ROCP_TOOL_LIBRARIES names.

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

#include "probes/client/environment.hpp"
#include "probes/client/library.hpp"
#include "probes/client/reporter.hpp"
#include "probes/rocm/rocprofiler.hpp"
#include "probes/rocm/trace_grant.hpp"

namespace accelstat::probes {
namespace {

namespace sdk = rocprofiler;

struct RocmGpu {
  sdk::Id agent;
  std::uint32_t pci_domain;
  std::uint32_t pci_location;
  std::uint32_t wave_size;
  bool can_trace;
  GrantState grant;
};

/// Our user data for each trace. No agent has this id.
constexpr sdk::UserData kOurTrace = 0xACCE'157A'7ACE'0001;

// NOLINTBEGIN(*-avoid-non-const-global-variables): some of the SDK's callbacks take no pointer
struct {
  std::uint32_t version;
  sdk::Api api;
  sdk::Id counting;  ///< a context; 0 if there is none
  bool is_counting;
  bool has_grant;
  std::atomic<bool> has_dispatched;  ///< in this process, and not only in its parent
  std::array<RocmGpu, wire::kMostGpus> gpus;
  std::uint32_t gpu_count;
  Reporter reporter;
} rocm;
// NOLINTEND(*-avoid-non-const-global-variables)

/// gpu_count if it is none of them.
std::uint32_t gpu_of(sdk::Id agent) {
  std::uint32_t gpu = 0;
  while (gpu < rocm.gpu_count && rocm.gpus[gpu].agent != agent) ++gpu;
  return gpu;
}

std::uint32_t divide_up(std::uint32_t count, std::uint32_t size) {
  return count <= 1 || size <= 1 ? count : ((count - 1) / size) + 1;
}

std::uint64_t waves_in(const sdk::Dispatch& dispatch, std::uint32_t wave_size) {
  const auto& group = dispatch.workgroup;
  std::uint64_t waves = divide_up(group[0] * group[1] * group[2], wave_size);
  for (std::size_t axis = 0; axis < group.size(); ++axis) {
    waves *= divide_up(dispatch.grid[axis], group[axis]);
  }
  return waves;
}

/// Null if it is no such event in either layout. Nothing ties the older one to a version.
template <class Payload>
const Payload* payload_in(const sdk::Record& record, auto is_wanted) {
  if (is_wanted(record.event)) return static_cast<const Payload*>(record.event.payload);
  sdk::OlderRecord older{};
  std::memcpy(&older, &record, sizeof older);
  return is_wanted(older.event) ? static_cast<const Payload*>(older.event.payload) : nullptr;
}

const sdk::Dispatch* completed_in(const sdk::Record& record) {
  return payload_in<sdk::Dispatch>(record, [](const sdk::Event& event) {
    return event.kind == sdk::kKernelDispatch && event.operation == sdk::kComplete;
  });
}

void on_symbol(sdk::Record record, sdk::UserData* /*data*/, void* /*user*/) {
  const auto* symbol = payload_in<sdk::Symbol>(record, [](const sdk::Event& event) {
    return event.kind == sdk::kCodeObject && event.operation == sdk::kRegisterSymbol &&
           event.phase == sdk::kLoadPhase;
  });
  if (symbol != nullptr) rocm.reporter.names.add(symbol->kernel, symbol->name);
}

/// The one call that each dispatch pays for.
void on_record(sdk::Record record, sdk::UserData* /*data*/, void* /*user*/) {
  const sdk::Dispatch* dispatch = completed_in(record);
  const std::uint32_t gpu = dispatch != nullptr ? gpu_of(dispatch->agent) : rocm.gpu_count;
  if (gpu == rocm.gpu_count) return;
  if (!rocm.has_dispatched.load(std::memory_order_relaxed)) {
    rocm.has_dispatched = true;
    rocm.reporter.resume_in_child();
  }
  const bool is_timed = dispatch->start_ns != 0 && dispatch->end_ns >= dispatch->start_ns;
  if (!is_timed) rocm.reporter.backlog.drop(gpu, wire::Drop::untimed, 1);
  rocm.reporter.backlog.add_one({gpu, static_cast<std::uint32_t>(record.thread), dispatch->kernel,
                                 1, is_timed ? dispatch->end_ns - dispatch->start_ns : 0,
                                 waves_in(*dispatch, rocm.gpus[gpu].wave_size)},
                                dispatch->start_ns);
  rocm.gpus[gpu].grant.note_completion(dispatch->dispatch, record.thread);
}

int on_dispatch(sdk::Id agent, sdk::Id /*queue*/, sdk::Correlation /*correlation*/, sdk::Id kernel,
                sdk::Id dispatch, void* /*user*/, sdk::UserData* for_shader_data) {
  const std::uint32_t gpu = gpu_of(agent);
  if (gpu == rocm.gpu_count || !rocm.gpus[gpu].grant.claim(dispatch, kernel)) return sdk::kSkip;
  *for_shader_data = kOurTrace;
  return sdk::kTrace;
}

void keep_trace(sdk::Id agent, const void* bytes, std::size_t size) {
  const std::uint32_t gpu = gpu_of(agent);
  if (gpu < rocm.gpu_count) rocm.gpus[gpu].grant.keep_trace(bytes, size);
}

void on_shader_data(sdk::Id agent_or_user_data, std::int64_t /*engine*/, void* bytes,
                    std::size_t size, sdk::ShaderData data) {
  if (agent_or_user_data == kOurTrace) {
    keep_trace(data.agent, data.bytes, data.byte_count);
  } else {
    keep_trace(agent_or_user_data, bytes, size);
  }
}

/// The SDK starts with `import torch`, and its contexts stay on in a child that is forked after.
void on_fork_in_child() {
  rocm.has_dispatched = false;
  for (RocmGpu& gpu : std::span{rocm.gpus.data(), rocm.gpu_count}) gpu.grant.leave_to_parent();
}

void report_refusal(wire::Fault fault, sdk::Status status) {
  rocm.reporter.set_trouble(fault, static_cast<std::uint32_t>(status));
}

void switch_counting(bool on) {
  if (rocm.counting == 0 || rocm.is_counting == on) return;
  const sdk::Status status = (on ? rocm.api.start_context : rocm.api.stop_context)(rocm.counting);
  if (status == sdk::kSuccess) {
    rocm.is_counting = on;
  } else {
    report_refusal(wire::Fault::refused, status);
  }
}

void advance_grants(bool /*is_last*/) {
  rocm.has_grant = false;
  for (std::uint32_t gpu = 0; gpu < rocm.gpu_count; ++gpu) {
    rocm.has_grant = rocm.gpus[gpu].grant.advance(rocm.reporter, gpu) || rocm.has_grant;
  }
}

void take_grant(const wire::TraceGrant& grant) {
  if (grant.gpu >= rocm.gpu_count || !rocm.gpus[grant.gpu].can_trace) return;
  GrantState& ours = rocm.gpus[grant.gpu].grant;
  if (grant.most_bytes > 0) {
    ours.open(grant.most_bytes);
  } else {
    ours.cancel();
  }
}

void follow_daemon(bool is_wanted) {
  // A grant needs to hear of its dispatch's completion. Counting is free until the first dispatch,
  // and a child that is forked before then has no other way to notice its own.
  switch_counting(is_wanted || rocm.has_grant || !rocm.has_dispatched);
}

bool describe_agent(std::uint32_t gpu, wire::Gpu& description) {
  if (gpu >= rocm.gpu_count) return false;
  description.can_trace = rocm.gpus[gpu].can_trace ? 1 : 0;
  const std::uint32_t location = rocm.gpus[gpu].pci_location;
  return std::snprintf(description.address.data(), description.address.size(), "%04x:%02x:%02x.%u",
                       rocm.gpus[gpu].pci_domain, (location >> 8U) & 0xFFU,
                       (location >> 3U) & 0x1FU, location & 7U) > 0;
}

std::uint64_t read_sdk_clock() {
  std::uint64_t time_ns = 0;
  if (rocm.api.get_timestamp != nullptr) rocm.api.get_timestamp(&time_ns);
  return time_ns;
}

/// MI200, MI300 and later, and RDNA 2 and later. The SDK may abort on others.
bool has_thread_trace(std::uint32_t gfx) {
  return gfx == 90010 || (gfx >= 90400 && gfx < 100000) || gfx >= 100300;
}

/// Preparing a GPU for traces takes a queue and memory there, and a failure ends the program. So
/// those that HIP_VISIBLE_DEVICES hides, which are other jobs', are left alone.
bool is_visible_to_hip(const sdk::Agent& agent) {
  return agent.size >= sizeof(sdk::LongerAgent) &&
         (reinterpret_cast<const sdk::LongerAgent&>(agent).visible_to & sdk::kVisibleToHip) != 0;
}

sdk::Status on_agents(int /*version*/, const void** agents, std::size_t count, void* /*user*/) {
  for (const void* each : std::span{agents, count}) {
    const auto& agent = *static_cast<const sdk::Agent*>(each);
    if (agent.type != sdk::kGpuAgent || rocm.gpu_count == wire::kMostGpus) continue;
    RocmGpu& gpu = rocm.gpus[rocm.gpu_count++];
    gpu.agent = agent.id;
    gpu.pci_domain = agent.pci_domain;
    gpu.pci_location = agent.pci_location;
    gpu.wave_size = agent.wave_size;
    gpu.can_trace = has_thread_trace(agent.gfx_version) && is_visible_to_hip(agent);
  }
  return sdk::kSuccess;
}

bool bind_sdk() {
  void* library = loaded_library("librocprofiler-sdk.so.1");
  if (library == nullptr) library = loaded_library("librocprofiler-sdk.so.0");
  sdk::Api& api = rocm.api;
  bind(library, "rocprofiler_configure_dispatch_thread_trace_service",
       api.configure_dispatch_thread_trace_service);
  bind(library, "rocprofiler_get_timestamp", api.get_timestamp);
  return bind(library, "rocprofiler_create_context", api.create_context) &&
         bind(library, "rocprofiler_start_context", api.start_context) &&
         bind(library, "rocprofiler_stop_context", api.stop_context) &&
         bind(library, "rocprofiler_query_available_agents", api.query_available_agents) &&
         bind(library, "rocprofiler_configure_callback_tracing_service",
              api.configure_callback_tracing_service);
}

sdk::Status set_up_counting() {
  const sdk::Api& api = rocm.api;
  sdk::Status status =
      api.query_available_agents(sdk::kAgentVersion, on_agents, sizeof(sdk::Agent), nullptr);
  if (status == sdk::kSuccess) status = api.create_context(&rocm.counting);
  if (status != sdk::kSuccess) return status;
  return api.configure_callback_tracing_service(rocm.counting, sdk::kKernelDispatch,
                                                &sdk::kComplete, 1, on_record, nullptr);
}

/// In a context of its own, since code may be loaded while counting is off. If the SDK refuses, the
/// kernels stay unnamed.
void set_up_names() {
  const sdk::Api& api = rocm.api;
  sdk::Id context = 0;
  if (rocm.reporter.keeps_names() && api.create_context(&context) == sdk::kSuccess &&
      api.configure_callback_tracing_service(context, sdk::kCodeObject, &sdk::kRegisterSymbol, 1,
                                             on_symbol, nullptr) == sdk::kSuccess) {
    api.start_context(context);
  }
}

/// The SDK takes this service only at the start, and it costs the workload even while no trace is
/// taken.
bool may_trace() {
  if (!sdk::has_known_thread_trace(rocm.version) ||
      rocm.api.configure_dispatch_thread_trace_service == nullptr) {
    rocm.reporter.set_trouble(wire::Fault::unknown_sdk, rocm.version);
    return false;
  }
  constexpr const char* kVariable = "ACCELSTAT_PROBE_TRACES";
  const bool is_wanted = switch_variable(kVariable, rocm.reporter.daemon_takes_traces());
  const bool is_forbidden = !switch_variable(kVariable, true);
  if (!is_wanted) rocm.reporter.set_trouble(wire::Fault::unprepared, is_forbidden ? 1 : 0);
  return is_wanted;
}

/// Returns whether any GPU can be traced.
bool start_tracing() {
  sdk::Id context = 0;
  sdk::Status status = rocm.api.create_context(&context);
  std::array parameters{sdk::Parameter{sdk::kShaderEngineMask, 1, 0},
                        sdk::Parameter{sdk::kBufferBytes, wire::kTraceBuffer, 0}};
  bool has_any = false;
  for (RocmGpu& gpu : std::span{rocm.gpus.data(), rocm.gpu_count}) {
    if (!gpu.can_trace || status != sdk::kSuccess) continue;
    const sdk::Status configured = rocm.api.configure_dispatch_thread_trace_service(
        context, gpu.agent, parameters.data(), parameters.size(), on_dispatch, on_shader_data,
        nullptr);
    gpu.can_trace = configured == sdk::kSuccess;
    has_any = has_any || gpu.can_trace;
    if (!gpu.can_trace) report_refusal(wire::Fault::traces_refused, configured);
  }
  // Now, before there is a queue, and for good. A later start would wait for ever for the kernels
  // in flight, and a stop would take the SDK's serialisation away from other tools too.
  if (has_any) status = rocm.api.start_context(context);
  if (status != sdk::kSuccess) report_refusal(wire::Fault::traces_refused, status);
  return has_any && status == sdk::kSuccess;
}

void set_up_tracing() {
  if (may_trace() && start_tracing()) return;
  for (RocmGpu& gpu : std::span{rocm.gpus.data(), rocm.gpu_count}) gpu.can_trace = false;
}

/// It never fails: whatever is wrong, the daemon is told and the workload runs.
int initialize(void* /*finalize_early*/, void* /*data*/) {
  rocm.reporter.find_daemon();
  if (!bind_sdk()) {
    rocm.reporter.set_trouble(wire::Fault::no_library);
  } else if (const sdk::Status status = set_up_counting(); status != sdk::kSuccess) {
    rocm.counting = 0;
    report_refusal(wire::Fault::refused, status);
  } else {
    set_up_names();
    set_up_tracing();
    switch_counting(true);
    ::pthread_atfork(nullptr, nullptr, on_fork_in_child);
  }
  rocm.reporter.start(wire::Platform::rocm,
                      {advance_grants, follow_daemon, describe_agent, read_sdk_clock, take_grant});
  return 0;
}

void finalize(void* /*data*/) { rocm.reporter.finish(); }

}  // namespace

extern "C" [[gnu::visibility("default")]] sdk::Tool* rocprofiler_configure(
    std::uint32_t version, const char* /*runtime*/, std::uint32_t /*priority*/,
    sdk::ClientId* client) {
  static sdk::Tool tool{sizeof tool, initialize, finalize, nullptr};
  // The SDK may find us twice: by the variable, and among the loaded libraries.
  static bool is_configured = false;
  if (is_configured) return nullptr;
  is_configured = true;
  rocm.version = version;
  // Before 1.0 this struct may begin with its name, so it is left alone.
  if (version >= 10000) client->name = "accelstat";
  return &tool;
}

}  // namespace accelstat::probes
