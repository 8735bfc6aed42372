#pragma once

#include <bit>
#include <cstring>
#include <span>
#include <string>

namespace accelstat {

static_assert(std::endian::native == std::endian::little, "devices' records are read as they lie");

/// The value at `bytes`, which need not be aligned.
template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes, sizeof value);
  return value;
}

template <class T>
void store(char* bytes, const T& value) {
  std::memcpy(bytes, &value, sizeof value);
}

/// The values side by side, with no padding between them.
template <class... Values>
std::string bytes_of(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

using Bytes = std::span<const char>;

}  // namespace accelstat
