#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collectors/allocations/grant.hpp"
#include "collectors/model/aliases.hpp"
#include "common/base/clock.hpp"

namespace accelstat::allocations {

/// What one scheduler has said.
struct Listing {
  std::vector<Grant> grants{};  ///< of its last good answer
  Time valid_until{};
  std::optional<Error> trouble{};  ///< with its last answer
};

/// The schedulers' latest word, after one scan.
struct Listings {
  std::vector<Listing> schedulers{};
  /// The grants whose alias has matched no device at this scan or the one before.
  std::vector<Grant> unmatched{};
};

/// Passes the listings from the scanner's thread to the devices'.
class SharedListings {
 public:
  void publish(std::vector<Listing> schedulers, Time now);
  [[nodiscard]] std::shared_ptr<const Listings> latest() const;

  /// What a device and its partitions are called now.
  void set_aliases(const std::string& device, Aliases aliases);

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Listings> latest_ = std::make_shared<Listings>();
  std::map<std::string, Aliases> aliases_;  ///< by device
  /// A new device or partition may be listed before its own thread has found it.
  std::set<std::string> unmatched_once_;
};

}  // namespace accelstat::allocations
