#include <array>
#include "collectors/allocations/source.hpp"
#include "collectors/amd/source.hpp"
#include "collectors/cuda/source.hpp"
#include "collectors/dpa/source.hpp"
#include "collectors/drm/source.hpp"
#include "collectors/ranges/source.hpp"
#include "collectors/sensors/source.hpp"
#include "collectors/simulated/source.hpp"

namespace accelstat {

Sources all_sources() {
  static constexpr std::array kSources{&drm::kSource,     &cuda::kSource,     &amd::kSource,
                                       &dpa::kSource,     &ranges::kSource,   &allocations::kSource,
                                       &sensors::kSource, &simulated::kSource};
  return kSources;
}

}  // namespace accelstat
