#pragma once

#include <map>
#include <string>

#include "common/protocol/channels.hpp"

namespace accelstat::ranges {

/// Ranges by thread, channel and tag, on their way to the ledger.
template <class Thread>
class Sums {
 public:
  struct Key {
    Thread thread;
    std::uint16_t channel;
    std::string tag;

    auto operator<=>(const Key&) const = default;
  };

  /// Past this, new tags are not told apart; and past twice this, new threads.
  static constexpr std::size_t kMostKeys = 16384;

  void add(Key key, const Sum& sum) { at(std::move(key)) += sum; }

  /// The sum that has room for such a range.
  Sum& at(Key key) {
    if (by_key.size() >= kMostKeys && !by_key.contains(key)) key.tag = kOverflowTag;
    if (by_key.size() >= 2 * kMostKeys && !by_key.contains(key)) key.thread = {};
    return by_key[std::move(key)];
  }

  std::map<Key, Sum> by_key;
};

}  // namespace accelstat::ranges
