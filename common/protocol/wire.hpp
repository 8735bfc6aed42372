#pragma once

#include <array>
#include <cstdint>

/// What probes and the daemon say to each other, over a Unix socket of SOCK_SEQPACKET. It is a
/// public contract, which docs/reference.md describes. A packet is some records, end to end.
namespace accelstat::wire {

inline constexpr const char* kDefaultSocket = "/run/accelstat/probes/probe.sock";
inline constexpr const char* kSocketVariable = "ACCELSTAT_PROBE_SOCKET";
/// While the daemon takes live traces, there is a file of the socket's name with this added.
inline constexpr const char* kTracesSuffix = ".traces";
/// The same while it counts kernels by name.
inline constexpr const char* kNamesSuffix = ".names";

inline constexpr std::uint32_t kMagic = 0x54534341;  // "ACST"
inline constexpr std::uint16_t kVersion = 1;
inline constexpr std::size_t kLargestPacket = 16384;
inline constexpr std::uint32_t kMostGpus = 64;
/// Of one record: 52 days.
inline constexpr std::uint64_t kMostNanoseconds = std::uint64_t{1} << 52U;
/// On the GPU. A trace is that and a header.
inline constexpr std::uint64_t kTraceBuffer = std::uint64_t{16} << 20U;
inline constexpr std::uint64_t kLargestTrace = kTraceBuffer + 4096;

enum class Type : std::uint16_t {  // NOLINT(performance-enum-size): as on the wire
  // From a probe.
  hello = 1,
  gpu = 2,
  kernels = 3,
  dropped = 4,
  trouble = 5,
  trace = 6,
  turn_over = 7,
  dispatch = 8,
  ranges = 9,
  range = 10,
  kernel_name = 11,
  // From the daemon.
  wanted = 101,
  grant = 102,
  timeline = 103,
  refused = 104,
};

struct Header {
  Type type;
  std::uint16_t size;  ///< of the whole record. A reader ignores what is past the fields it knows
};

template <class Record>
inline constexpr Header kHeaderOf{Record::kType, sizeof(Record)};

enum class Platform : std::uint16_t {  // NOLINT(performance-enum-size)
  rocm = 1,
  cuda = 2,
  ranges = 3,  ///< the ranges library, whose GPU 0 is the host
};

/// The first record of a connection.
struct Hello {
  static constexpr Type kType = Type::hello;
  Header header;
  std::uint32_t magic;
  std::uint16_t version;
  Platform platform;
};

/// Gives a GPU the number that later records of this connection use.
struct Gpu {
  static constexpr Type kType = Type::gpu;
  Header header;
  std::uint32_t gpu;
  std::uint32_t can_trace;
  std::array<char, 20> address;  ///< on the PCI bus, as text; padded with zeros
};

/// Kernels that one thread launched, and that have ended since the last report.
struct Kernels {
  static constexpr Type kType = Type::kernels;
  Header header;
  std::uint32_t gpu;
  std::uint64_t thread;  ///< as the workload sees it; 0 if it is not known
  std::uint64_t kernel;  ///< the runtime's id; 0 if they are not told apart
  std::uint64_t executions;
  std::uint64_t nanoseconds;
  std::uint64_t waves;
};

enum class Drop : std::uint32_t {  // NOLINT(performance-enum-size)
  no_daemon,
  no_room,
  untimed,
  by_runtime,
  trace,
  timeline,  ///< these were counted, and only the timeline lacks them
  unmatched_end,
  unfinished,
  refused,
};
inline constexpr std::uint32_t kDropReasons = 9;

/// What the probe could not report.
struct Dropped {
  static constexpr Type kType = Type::dropped;
  Header header;
  std::uint32_t gpu;
  Drop reason;
  std::uint32_t unused;
  std::uint64_t count;
};

enum class Fault : std::uint32_t {  // NOLINT(performance-enum-size)
  none,
  no_library,      ///< for CUDA, the detail is the driver's version
  refused,         ///< the detail is the vendor's status
  yielded,         ///< to a profiler
  unknown_sdk,     ///< the detail is its version
  traces_refused,  ///< the detail is the vendor's status
  unprepared,      ///< for traces; the detail is 1 if its user forbade them
  untimed,         ///< CUPTI gives no more times, so the probe has let go of it
};

/// Why a probe does less than it could.
struct Trouble {
  static constexpr Type kType = Type::trouble;
  Header header;
  Fault fault;
  std::uint32_t detail;
};

/// Ends a grant. It is alone in its packet, which carries a sealed memfd.
struct Trace {
  static constexpr Type kType = Type::trace;
  Header header;
  std::uint32_t gpu;
  std::uint64_t thread;
  std::uint64_t kernel;
};

/// Ends a grant with no trace.
struct GrantEnded {
  static constexpr Type kType = Type::turn_over;
  Header header;
  std::uint32_t gpu;
};

/// One kernel of those in a Kernels, for the timeline.
struct Dispatch {
  static constexpr Type kType = Type::dispatch;
  Header header;
  std::uint32_t gpu;
  std::uint64_t thread;
  std::uint64_t kernel;
  std::uint64_t start_ns;  ///< on CLOCK_MONOTONIC
  std::uint64_t nanoseconds;
};

inline constexpr std::size_t kLongestText = 255;

/// Ranges that have ended since the last report. Their tag follows.
struct Ranges {
  static constexpr Type kType = Type::ranges;
  Header header;
  std::uint16_t text_size;
  std::uint16_t channel;
  std::uint64_t thread;  ///< 0 for asynchronous ranges
  std::uint64_t completed;
  std::uint64_t nanoseconds;
};

/// One of those, or a marker, for the timeline. Its tag, payload, function and device name follow,
/// with a zero after each.
struct Range {
  static constexpr Type kType = Type::range;
  Header header;
  std::uint16_t text_size;
  std::uint16_t channel;
  std::uint64_t thread;
  std::uint64_t start_ns;
  std::uint64_t nanoseconds;
  std::uint32_t kind;  ///< a timeline::Kind
  std::uint32_t level;
};

/// Gives a kernel's id its short name, which follows, for the rest of this connection.
struct KernelName {
  static constexpr Type kType = Type::kernel_name;
  Header header;
  std::uint16_t text_size;
  std::uint16_t unused;
  std::uint64_t kernel;
};

/// Whether anything counts this probe's work. It is taken to, until the daemon says otherwise.
struct Wanted {
  static constexpr Type kType = Type::wanted;
  Header header;
  std::uint32_t is_wanted;
};

/// Leave to trace one dispatch. With `most_bytes` of 0, takes that leave back.
struct TraceGrant {
  static constexpr Type kType = Type::grant;
  Header header;
  std::uint32_t gpu;
  std::uint64_t most_bytes;
};

/// Whether the daemon writes a timeline. It is taken to, until it says otherwise.
struct Timeline {
  static constexpr Type kType = Type::timeline;
  Header header;
  std::uint32_t is_written;
};

/// The daemon is about to hang up, as the probe's pod or user is past a limit. All that was sent
/// until then counts as a loss.
struct Refused {
  static constexpr Type kType = Type::refused;
  Header header;
};

/// A record with its header.
template <class Record, class... Fields>
constexpr Record make(Fields... fields) {
  return {kHeaderOf<Record>, fields...};
}

static_assert(sizeof(Hello) == 12 && sizeof(Gpu) == 32 && sizeof(Kernels) == 48 &&
              sizeof(Dropped) == 24 && sizeof(Trouble) == 12 && sizeof(Trace) == 24 &&
              sizeof(GrantEnded) == 8 && sizeof(Wanted) == 8 && sizeof(TraceGrant) == 16 &&
              sizeof(Dispatch) == 40 && sizeof(Ranges) == 32 && sizeof(Range) == 40 &&
              sizeof(Timeline) == 8 && sizeof(KernelName) == 16);

}  // namespace accelstat::wire
