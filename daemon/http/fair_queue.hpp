#pragma once

#include <algorithm>
#include <deque>
#include <string>

namespace accelstat::http {

/// Costly work that waits, so that a flood holds up no other client. Peers take turns, and each
/// one's newest goes first: clients that wait for each answer are then all older than a newcomer
/// from the same address.
template <class Item>
class FairQueue {
 public:
  void add(const std::string& peer, Item item) {
    auto queue = std::ranges::find(queues_, peer, &Queue::peer);
    if (queue == queues_.end()) queue = queues_.insert(queues_.end(), {peer, {}});
    queue->items.push_back(std::move(item));
  }

  [[nodiscard]] bool empty() const { return queues_.empty(); }

  [[nodiscard]] std::size_t size() const {
    std::size_t count = 0;
    for (const Queue& queue : queues_) count += queue.items.size();
    return count;
  }

  /// Gives a turn to the next peer. Its item stays until it is removed. There must be one.
  const Item& next() {
    std::rotate(queues_.begin(), queues_.begin() + 1, queues_.end());
    return queues_.back().items.back();
  }

  /// The oldest of the peer that has the most. There must be one.
  [[nodiscard]] const Item& least_deserving() const {
    const auto size_of = [](const Queue& queue) { return queue.items.size(); };
    return std::ranges::max_element(queues_, {}, size_of)->items.front();
  }

  /// Asks `is_done` once for each item.
  void remove_if(auto is_done) {
    for (Queue& queue : queues_) std::erase_if(queue.items, is_done);
    std::erase_if(queues_, [](const Queue& queue) { return queue.items.empty(); });
  }

 private:
  struct Queue {
    std::string peer;
    std::deque<Item> items;
  };

  std::deque<Queue> queues_;  ///< the next to have a turn first
};

}  // namespace accelstat::http
