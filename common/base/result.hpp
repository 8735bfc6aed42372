#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

namespace accelstat {

/// Why something failed. The set is closed, because each name is a label value.
enum class Reason : std::uint8_t { absent, unsupported, denied, busy, corrupt, failed };

inline constexpr std::array<std::string_view, 6> kReasonNames{"absent", "unsupported", "denied",
                                                              "busy",   "corrupt",     "failed"};

constexpr std::string_view name_of(Reason reason) {
  return kReasonNames.at(static_cast<std::size_t>(reason));
}

/// What `accelstat doctor` advises for an error. It is a constant, and any field may be empty.
struct Remedy {
  std::string_view command{};
  /// Under the Helm chart, the values to set, as `helm --set` takes them.
  std::string_view chart_values{};
  /// What to set instead where those name the vendor that the chart already has.
  std::string_view further_chart_values{};
  /// It is worth advising only on a machine that has hardware of this PCI vendor.
  std::string_view pci_vendor{};
};

inline constexpr Remedy kRunPrivileged{.chart_values = "privileged=true"};

struct Error {
  Reason reason;
  /// For an operator: what went wrong and, where there is one, the remedy.
  std::string message;
  const Remedy* remedy = nullptr;
};

template <class T>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

template <class... Args>
Failure fail(Reason reason, fmt::format_string<Args...> format, Args&&... args) {
  return Failure{Error{reason, fmt::format(format, std::forward<Args>(args)...)}};
}

template <class... Args>
Failure fail(const Remedy* remedy, Reason reason, fmt::format_string<Args...> format,
             Args&&... args) {
  return Failure{Error{reason, fmt::format(format, std::forward<Args>(args)...), remedy}};
}

/// The same error with its place in front: "PLACE: message".
Failure fail_at(std::string_view place, const Error& error);

/// The error for an errno value: "WHAT: No such file or directory".
Failure fail_errno(int code, std::string_view what);

}  // namespace accelstat
