#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/drm/oa/equation.hpp"
#include "collectors/drm/oa/platform.hpp"
#include "common/base/result.hpp"

namespace accelstat::oa {

/// As the drivers take them.
struct Register {
  std::uint32_t address;
  std::uint32_t value;

  bool operator==(const Register&) const = default;
};

/// In the order in which they are written.
enum class RegisterKind : std::uint8_t { mux, boolean, flex };

/// A way to program the OA unit, and what its counters then mean.
struct MetricSet {
  struct Counter {
    std::string name;
    std::string units;
    Equation equation;
    bool is_real = false;
    std::optional<Equation> availability{};

    bool operator==(const Counter&) const = default;
  };

  struct Block {
    RegisterKind kind;
    std::vector<Register> registers;
    std::optional<Equation> availability{};

    bool operator==(const Block&) const = default;
  };

  std::string name;
  std::string guid;
  std::string chipset{};
  /// Each after those that it refers to.
  std::vector<Counter> counters{};
  std::vector<Block> blocks{};

  [[nodiscard]] bool is_for(const Platform& platform) const;
  /// The $names in it that are not its counters.
  [[nodiscard]] std::set<std::string> properties() const;

  bool operator==(const MetricSet&) const = default;
};

/// One set of one of Intel's XML files, by its name or GUID. Errors name the file and the line.
Result<MetricSet> load_metric_set(const std::filesystem::path& file, std::string_view wanted);

/// No other program loads a config under this GUID.
inline constexpr std::string_view kBuiltInGuid = "acce157a-7000-4000-8000-000000000001";

/// The least programming that counts busy cycles, and instructions where the hardware can. Its
/// counters are those that mean the same in every set, so it also reads any recording; Haswell's
/// clock is placed by the name of the set that was `recorded`.
MetricSet built_in_set(const Platform& platform, std::string_view recorded = {});

}  // namespace accelstat::oa
