#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace accelstat::ranges {

/// Ranges that wait for their end, which may never come. So there is room for only so many.
template <class Key, class Value>
class OpenRanges {
 public:
  explicit OpenRanges(std::size_t room) : room_(room) {}

  [[nodiscard]] bool contains(const Key& key) const { return by_key_.contains(key); }
  /// It must be there.
  [[nodiscard]] const Value& at(const Key& key) const { return by_key_.at(key).second; }
  [[nodiscard]] std::size_t size() const { return by_key_.size(); }

  /// The key must be new. Returns the oldest, if that had to go.
  std::optional<Value> add(const Key& key, Value&& value) {
    std::optional<Value> oldest;
    if (size() >= room_) oldest = take(by_age_.begin()->second->first);
    ++serial_;
    by_age_[serial_] = by_key_.try_emplace(key, serial_, std::move(value)).first;
    return oldest;
  }

  std::optional<Value> take(const Key& key) {
    auto node = by_key_.extract(key);
    if (!node) return std::nullopt;
    by_age_.erase(node.mapped().first);
    return std::move(node.mapped().second);
  }

  std::vector<Value> take_if(auto is_to_go) {
    std::vector<Value> taken;
    for (auto next = by_key_.begin(); next != by_key_.end();) {
      const auto& [key, aged] = *next++;
      if (is_to_go(aged.second)) taken.push_back(take(key).value());
    }
    return taken;
  }

  void clear() {
    by_age_.clear();
    by_key_.clear();
  }

 private:
  using ByKey = std::map<Key, std::pair<std::uint64_t, Value>>;

  std::size_t room_;
  std::uint64_t serial_ = 0;
  ByKey by_key_;
  std::map<std::uint64_t, typename ByKey::iterator> by_age_;
};

}  // namespace accelstat::ranges
