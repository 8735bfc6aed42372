#pragma once

namespace accelstat::probes {

/// A CUPTI that the driver supports, or null. `driver_version` is 1000 * major + 10 * minor.
///
/// The program's own comes first. Otherwise the one that the loader would find is loaded as a
/// private copy, under no name that the program could ask for. The program may load its own, newer
/// CUPTI later, as `import torch` does, and must not be given ours in its place.
void* find_cupti(int driver_version);

}  // namespace accelstat::probes
