#pragma once

#include <memory>
#include <string>

#include "collectors/simulated/dpa_card.hpp"

/// NVIDIA's DOCA calls, answered by simulated cards. They write records by their byte offsets, and
/// share no declaration with the collector, so that each checks the other.
namespace accelstat::simulated::doca {

/// From now on the calls see this machine.
void attach(std::shared_ptr<DpaMachine> machine);

/// The call that has this name in DOCA, or null.
void* find_symbol(const std::string& name);

}  // namespace accelstat::simulated::doca
