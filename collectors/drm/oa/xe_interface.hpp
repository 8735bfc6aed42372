#pragma once

#include <array>
#include <cstdint>

/// The layouts and numbers of the kernel's xe_drm.h (Linux 6.12), which Debian 12's libdrm lacks.
namespace accelstat::xe {
// NOLINTBEGIN(performance-enum-size)

inline constexpr unsigned long kQueryRequest = 0xc0286440;
inline constexpr unsigned long kObservationRequest = 0x4020644b;
/// On a stream.
inline constexpr unsigned long kStatusRequest = 0x6903;

struct Query {
  enum Kind : std::uint32_t {
    engines = 0,
    config = 2,
    gt_list = 3,
    topology = 5,
    engine_cycles = 6,
    oa_units = 8,
  };

  std::uint64_t extensions = 0;
  Kind kind = engines;
  std::uint32_t size = 0;  ///< 0 asks for it
  std::uint64_t data = 0;
  std::array<std::uint64_t, 2> reserved{};
};

/// The answers to `engines`, `config` and `gt_list` begin with a count of 32 bits, and their items
/// at this byte. Config's first item has the PCI id, and the revision from bit 16.
inline constexpr std::size_t kFirstItem = 8;
/// That to `oa_units` has its count at byte 8, and its first unit here.
inline constexpr std::size_t kFirstOaUnit = 16;

struct EngineName {
  static constexpr std::uint16_t kCopy = 1;
  static constexpr std::uint16_t kCompute = 4;

  std::uint16_t engine_class = 0, instance = 0, gt = 0, pad = 0;
};

struct Engine {
  EngineName name{};
  std::array<std::uint64_t, 3> reserved{};
};

struct Gt {
  std::array<std::uint16_t, 6> names{};
  std::uint32_t timer_hertz = 0;
  std::array<std::uint64_t, 10> rest{};
};

/// Its mask follows it.
struct TopologyMask {
  enum Kind : std::uint16_t {
    geometry_cores = 1,
    compute_cores = 2,
    l3_banks = 3,
    eus_per_core = 4,
    simd16_eus_per_core = 5,
  };

  std::uint16_t gt;
  Kind kind;
  std::uint32_t size;
};

struct EngineCycles {
  EngineName engine{};
  std::int32_t clock = 0;
  std::uint32_t width = 0;
  std::uint64_t cycles = 0, cpu_time = 0, cpu_delta = 0;
};

/// Its engines' names follow it.
struct OaUnit {
  std::uint64_t extensions = 0;
  std::uint32_t id = 0, type = 0;
  std::uint64_t capabilities = 0, timer_hertz = 0;
  std::array<std::uint64_t, 4> reserved{};
  std::uint64_t engines = 0;
};

struct Observation {
  enum Operation : std::uint64_t { open, add_config, remove_config };

  std::uint64_t extensions = 0;
  std::uint64_t type = 0;  ///< OA
  Operation operation = open;
  std::uint64_t parameter = 0;
};

struct OaConfig {
  std::uint64_t extensions = 0;
  std::array<char, 36> guid{};
  std::uint32_t count = 0;
  std::uint64_t registers = 0;
};

/// A link in the chain that `open` takes.
struct Property {
  enum Key : std::uint32_t { unit = 1, sample, config, format, exponent, disabled };

  std::uint64_t next = 0;
  std::uint32_t extension = 0, pad = 0;
  Key key = unit;
  std::uint32_t second_pad = 0;
  std::uint64_t value = 0;
  std::array<std::uint64_t, 2> reserved{};
};

/// Values of Property::format. The first is both layouts of 256 bytes; the GPU decides which.
inline constexpr std::uint64_t kOagFormat = 0x500;
inline constexpr std::uint64_t kPec64Format = 0x10105;

struct StreamStatus {
  static constexpr std::uint64_t kReportLost = 1;
  static constexpr std::uint64_t kBufferOverflow = 2;
  static constexpr std::uint64_t kTriggerQueueFull = 8;

  std::uint64_t extensions = 0;
  std::uint64_t bits = 0;
  std::array<std::uint64_t, 3> reserved{};
};

static_assert(sizeof(Query) == 40 && sizeof(Engine) == 32 && sizeof(Gt) == 96 &&
              sizeof(EngineCycles) == 40 && sizeof(OaUnit) == 72 && sizeof(Observation) == 32 &&
              sizeof(OaConfig) == 56 && sizeof(Property) == 48 && sizeof(StreamStatus) == 40);

// NOLINTEND(performance-enum-size)
}  // namespace accelstat::xe
