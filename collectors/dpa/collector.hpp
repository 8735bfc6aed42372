#pragma once

#include <string>

#include "collectors/collector.hpp"
#include "collectors/dpa/doca.hpp"
#include "collectors/dpa/options.hpp"

namespace accelstat::dpa {

/// The collector of the card at a PCI address.
Offer offer_for(const Doca& doca, const std::string& address, const Options& options);

}  // namespace accelstat::dpa
