#pragma once

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "common/protocol/wire.hpp"

namespace accelstat::ranges {

/// The part of a program's text that is kept.
inline std::string_view kept_of(const char* text) {
  if (text == nullptr) return "";
  return {text, ::strnlen(text, wire::kLongestText)};
}

/// The arguments of a begin or a marker. Only the tag is never null.
struct Call {
  std::uint16_t channel;
  unsigned level;
  const char* tag;
  const char* payload;
  const char* function;
  const char* device;
};

/// A range may lie between a program's call and its look at errno.
class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = code_; }

 private:
  int code_ = errno;
};

}  // namespace accelstat::ranges
