#include "collectors/allocations/listings.hpp"

#include <algorithm>

namespace accelstat::allocations {

void SharedListings::publish(std::vector<Listing> schedulers, Time now) {
  Listings listings{std::move(schedulers)};
  std::set<std::string> unmatched;
  const std::lock_guard lock{mutex_};
  for (const Listing& listing : listings.schedulers) {
    for (const Grant& grant : listing.grants) {
      const auto has_it = [&](const auto& device) { return device.second.contains(grant.alias); };
      if (listing.valid_until < now || std::ranges::any_of(aliases_, has_it)) continue;
      if (unmatched.insert(grant.alias).second && unmatched_once_.contains(grant.alias))
        listings.unmatched.push_back(grant);
    }
  }
  unmatched_once_ = std::move(unmatched);
  latest_ = std::make_shared<Listings>(std::move(listings));
}

std::shared_ptr<const Listings> SharedListings::latest() const {
  const std::lock_guard lock{mutex_};
  return latest_;
}

void SharedListings::set_aliases(const std::string& device, Aliases aliases) {
  const std::lock_guard lock{mutex_};
  aliases_[device] = std::move(aliases);
}

}  // namespace accelstat::allocations
