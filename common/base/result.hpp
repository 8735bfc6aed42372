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

struct Error {
  Reason reason;
  /// For an operator: what went wrong and, where there is one, the remedy.
  std::string message;
};

template <class T>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

template <class... Args>
Failure fail(Reason reason, fmt::format_string<Args...> format, Args&&... args) {
  return Failure{Error{reason, fmt::format(format, std::forward<Args>(args)...)}};
}

/// The same error with its place in front: "PLACE: message".
Failure fail_at(std::string_view place, const Error& error);

/// The error for an errno value: "WHAT: No such file or directory".
Failure fail_errno(int code, std::string_view what);

}  // namespace accelstat
