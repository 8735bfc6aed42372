#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

namespace accelstat {

/// What `now` holds beyond `before`; never negative.
constexpr std::uint64_t growth(std::uint64_t before, std::uint64_t now) {
  return now - std::min(before, now);
}

/// One integer for each of the N values of an enum.
template <class Key, std::size_t N>
struct Counts {
  std::array<std::uint64_t, N> values{};

  std::uint64_t& operator[](Key key) { return values[static_cast<std::size_t>(key)]; }
  std::uint64_t operator[](Key key) const { return values[static_cast<std::size_t>(key)]; }

  Counts& operator+=(const Counts& other) {
    for (std::size_t i = 0; i < N; ++i) values[i] += other.values[i];
    return *this;
  }

  [[nodiscard]] std::uint64_t sum() const {
    return std::accumulate(values.begin(), values.end(), std::uint64_t{0});
  }

  bool operator==(const Counts&) const = default;
};

}  // namespace accelstat
