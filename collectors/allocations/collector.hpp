#pragma once

#include <memory>
#include <span>
#include <vector>

#include "collectors/allocations/listings.hpp"
#include "collectors/collector.hpp"

namespace accelstat::allocations {

inline constexpr std::string_view kName = "allocations";

/// For each GPU and NPU among `others`, a collector of the time for which it is reserved.
std::vector<Offer> make_offers(const std::shared_ptr<SharedListings>& listings,
                               std::span<const Offer> others);

}  // namespace accelstat::allocations
