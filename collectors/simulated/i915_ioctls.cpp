// The ioctls of i915's nodes, after i915_perf.c, i915_query.c and i915_getparam.c.

#include <fcntl.h>
#include <i915_drm.h>

#include <cerrno>
#include <map>

#include "collectors/simulated/intel_kernel.hpp"

namespace accelstat::simulated {
namespace {

int get_parameter(const IntelCard& card, const drm_i915_getparam& request) {
  const std::map<int, std::uint64_t> values{
      {I915_PARAM_CHIPSET_ID, card.pci_id},
      {I915_PARAM_REVISION, 5},
      {I915_PARAM_CS_TIMESTAMP_FREQUENCY, IntelCard::kTimerHertz},
      {I915_PARAM_PERF_REVISION, 7},
      {57, card.oa_hertz()}};
  if (!values.contains(request.param)) return -EINVAL;
  *request.value = static_cast<int>(values.at(request.param));
  return 0;
}

/// An item that fails says so in its length.
int query(const drm_i915_query& request) {
  if (request.flags != 0) return -EINVAL;
  const std::string topology = i915_topology(0x3f);
  const auto size = static_cast<std::int32_t>(topology.size());
  for (drm_i915_query_item& item :
       std::span{pointer_to<drm_i915_query_item>(request.items_ptr), request.num_items}) {
    const bool is_sound = item.query_id == DRM_I915_QUERY_TOPOLOGY_INFO && item.flags == 0 &&
                          (item.length == 0 || item.length >= size);
    if (is_sound && item.length != 0) {
      topology.copy(pointer_to<char>(item.data_ptr), topology.size());
    }
    item.length = is_sound ? size : -EINVAL;
  }
  return 0;
}

int read_register(const IntelCard& card, drm_i915_reg_read& request) {
  if (card.hides_timer || (request.offset != 0x2358 && request.offset != 0x2359)) return -EINVAL;
  request.val = card.timer_ticks(Clock::now());
  return 0;
}

}  // namespace

int IntelKernel::i915_ioctl(unsigned long request, void* argument) {
  switch (request) {
    case DRM_IOCTL_I915_GETPARAM:
      return get_parameter(*card_, *static_cast<drm_i915_getparam*>(argument));
    case DRM_IOCTL_I915_QUERY:
      return query(*static_cast<drm_i915_query*>(argument));
    case DRM_IOCTL_I915_REG_READ:
      return read_register(*card_, *static_cast<drm_i915_reg_read*>(argument));
    case DRM_IOCTL_I915_PERF_ADD_CONFIG:
      return check_access() != 0 ? check_access() : i915_add_config(argument);
    case DRM_IOCTL_I915_PERF_REMOVE_CONFIG:
      return check_access() != 0 ? check_access()
                                 : remove_config(*static_cast<std::uint64_t*>(argument));
    case DRM_IOCTL_I915_PERF_OPEN:
      return check_access() != 0 ? check_access() : i915_open(argument);
    default:
      return -EINVAL;
  }
}

int IntelKernel::i915_add_config(const void* argument) {
  using enum oa::RegisterKind;
  const auto& config = *static_cast<const drm_i915_perf_oa_config*>(argument);
  std::vector<oa::Register> all;
  for (const auto& [kind, address, count] :
       {std::tuple{mux, config.mux_regs_ptr, config.n_mux_regs},
        std::tuple{boolean, config.boolean_regs_ptr, config.n_boolean_regs},
        std::tuple{flex, config.flex_regs_ptr, config.n_flex_regs}}) {
    for (const oa::Register& each : std::span{pointer_to<const oa::Register>(address), count}) {
      if (!is_allowed(card_->unit.generation, kind, each.address)) return -EINVAL;
      all.push_back(each);
    }
  }
  return add_config({static_cast<const char*>(config.uuid), sizeof config.uuid}, all);
}

int IntelKernel::i915_open(const void* argument) {
  const auto& parameters = *static_cast<const drm_i915_perf_open_param*>(argument);
  if (parameters.flags > 7 || parameters.num_properties == 0 || parameters.num_properties > 10) {
    return -EINVAL;
  }
  const auto has = [&](std::uint32_t flag) { return (parameters.flags & flag) != 0; };
  StreamRequest request{.is_disabled = has(I915_PERF_FLAG_DISABLED),
                        .flags = (has(I915_PERF_FLAG_FD_CLOEXEC) ? O_CLOEXEC : 0) |
                                 (has(I915_PERF_FLAG_FD_NONBLOCK) ? O_NONBLOCK : 0)};
  const std::map<oa::Generation, std::uint64_t> unusual_formats{{oa::Generation::haswell, 5},
                                                                {oa::Generation::xe_hpg, 12}};
  const auto format = unusual_formats.find(card_->unit.generation);
  using Property = const std::array<std::uint64_t, 2>;
  for (const auto& [key, value] :
       std::span{pointer_to<Property>(parameters.properties_ptr), parameters.num_properties}) {
    if (key == 0 || key > 10) return -EINVAL;
    if (key == DRM_I915_PERF_PROP_SAMPLE_OA) request.samples = value != 0;
    if (key == DRM_I915_PERF_PROP_OA_METRICS_SET) request.config = value;
    if (key == DRM_I915_PERF_PROP_OA_EXPONENT) request.exponent = value;
    if (key == DRM_I915_PERF_PROP_OA_FORMAT) {
      request.has_format = value == (format != unusual_formats.end() ? format->second : 10);
    }
  }
  return open_stream(request);
}

}  // namespace accelstat::simulated
