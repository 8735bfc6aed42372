#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

/// The part of AMD's rocprofiler-sdk that the probe uses, as of versions 1.0 (ROCm 7.0) to 1.4.
namespace accelstat::rocprofiler {

using Status = int;
inline constexpr Status kSuccess = 0;

/// Each of the SDK's ids is a struct of one number, and its user data a union of that size.
using Id = std::uint64_t;
using UserData = std::uint64_t;

struct ClientId {
  std::size_t size;
  const char* name;
  std::uint32_t handle;
};

struct Tool {
  std::size_t size;
  int (*initialize)(void* finalize_early, void* data);
  void (*finalize)(void* data);
  void* data;
};

/// The start of an agent. The SDK takes a caller's struct that is shorter than its own.
struct Agent {
  std::uint64_t size;
  Id id;
  std::uint32_t type;
  std::array<char, 44> unread_1;
  std::uint32_t wave_size;
  std::array<char, 32> unread_2;
  std::uint32_t gfx_version;  ///< 90402 for gfx942
  std::uint32_t unread_3;
  std::uint32_t pci_location;  ///< bus, device and function
  std::uint32_t pci_domain;
};
static_assert(offsetof(Agent, wave_size) == 64 && offsetof(Agent, gfx_version) == 100 &&
              offsetof(Agent, pci_location) == 108);
/// Each agent of version 1.0 and later goes on to this.
struct LongerAgent {
  Agent start;
  std::array<char, 172> unread;
  std::uint32_t visible_to;
};
static_assert(offsetof(LongerAgent, visible_to) == 292);
inline constexpr std::uint32_t kVisibleToHip = 2;
inline constexpr int kAgentVersion = 1;
inline constexpr std::uint32_t kGpuAgent = 2;

struct Dispatch {
  std::uint64_t size;
  std::uint64_t start_ns;
  std::uint64_t end_ns;
  std::uint64_t info_size;
  Id agent;
  Id queue;
  Id kernel;
  Id dispatch;
  std::array<std::uint32_t, 2> segment_sizes;
  std::array<std::uint32_t, 3> workgroup;
  std::array<std::uint32_t, 3> grid;  ///< in work-items
};
static_assert(offsetof(Dispatch, workgroup) == 72 && offsetof(Dispatch, grid) == 84);

inline constexpr int kKernelDispatch = 12;
inline constexpr std::int32_t kComplete = 2;

/// The start of a kernel's symbol in a code object.
struct Symbol {
  std::uint64_t size;
  Id kernel;
  Id code_object;
  const char* name;
};

inline constexpr int kCodeObject = 10;
inline constexpr std::int32_t kRegisterSymbol = 2;
inline constexpr int kLoadPhase = 1;

struct Event {
  int kind;
  std::int32_t operation;
  int phase;
  const void* payload;
};

/// A correlation id has three words, or two in older versions.
template <std::size_t CorrelationWords>
struct RecordWith {
  Id context;
  std::uint64_t thread;  ///< the one that launched it
  std::array<std::uint64_t, CorrelationWords> correlation;
  Event event;
};
using Record = RecordWith<3>;
using OlderRecord = RecordWith<2>;
static_assert(sizeof(Record) == 64 && offsetof(Record, event) == 40);

struct Parameter {
  int kind;
  std::uint64_t value;
  std::uint64_t unused;
};
inline constexpr int kShaderEngineMask = 1;
inline constexpr int kBufferBytes = 2;

struct Correlation {
  std::uint64_t internal;
  UserData external;
};
inline constexpr int kSkip = 0;
inline constexpr int kTrace = 3;

using OnAgents = Status(int version, const void** agents, std::size_t count, void* user);
using OnRecord = void(Record record, UserData* data, void* user);
using OnDispatch = int(Id agent, Id queue, Correlation correlation, Id kernel, Id dispatch,
                       void* user, UserData* for_shader_data);

struct ShaderData {
  std::uint64_t size;
  void* bytes;
  std::size_t byte_count;
  std::array<std::uint64_t, 3> unread;
  Id agent;
  std::uint32_t flags;
};
static_assert(sizeof(ShaderData) == 64 && offsetof(ShaderData, agent) == 48);

/// This callback has had three shapes under one name, and the version does not tell them apart:
///   (agent, engine, bytes, size, user data)
///   (agent, engine, bytes, size, flags, user data)
///   (ShaderData, user data)
/// On x86-64 a ShaderData travels on the stack and the rest in registers, so this one signature
/// fits all three. In the third, the first register holds the user data in place of an agent.
using OnShaderData = void(Id agent_or_user_data, std::int64_t engine, void* bytes, std::size_t size,
                          ShaderData data);

/// `version` is 10000 * major + 100 * minor + patch. ROCm exists only for x86-64.
constexpr bool has_known_thread_trace(std::uint32_t version) {
  return version >= 10000 && version < 10500;
}

struct Api {
  Status (*create_context)(Id*);
  Status (*start_context)(Id);
  Status (*stop_context)(Id);
  Status (*get_timestamp)(std::uint64_t* time_ns);
  Status (*query_available_agents)(int version, OnAgents*, std::size_t agent_size, void* user);
  Status (*configure_callback_tracing_service)(Id context, int kind, const std::int32_t* operations,
                                               std::size_t count, OnRecord*, void* user);
  Status (*configure_dispatch_thread_trace_service)(Id context, Id agent, Parameter*,
                                                    std::size_t count, OnDispatch*, OnShaderData*,
                                                    void* user);
};

}  // namespace accelstat::rocprofiler
