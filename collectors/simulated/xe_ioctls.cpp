// The ioctls of xe's nodes, after xe_oa.c and xe_query.c.

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "collectors/drm/oa/xe_interface.hpp"
#include "collectors/simulated/intel_kernel.hpp"
#include "common/base/bytes.hpp"

namespace accelstat::simulated {
namespace {

std::string mask(xe::TopologyMask::Kind kind, std::uint64_t bits) {
  return bytes_of(xe::TopologyMask{0, kind, 16}, bits, std::uint64_t{0});
}

/// Eight Xe cores of eight EUs. Empty for a query that there is not.
std::string answer_to(const IntelCard& card, xe::Query::Kind kind) {
  using Mask = xe::TopologyMask;
  const auto count = [](std::uint64_t items) { return bytes_of(items); };
  switch (kind) {
    case xe::Query::engines:
      return count(3) + bytes_of(xe::Engine{}, xe::Engine{{xe::EngineName::kCopy}},
                                 xe::Engine{{xe::EngineName::kCompute}});
    case xe::Query::config:
      return count(5) + bytes_of(std::array<std::uint64_t, 5>{card.pci_id | (4U << 16)});
    case xe::Query::gt_list:
      return count(1) + bytes_of(xe::Gt{.timer_hertz = IntelCard::kTimerHertz});
    case xe::Query::topology:
      return mask(Mask::geometry_cores, 0xff) + mask(Mask::compute_cores, 0xff) +
             mask(Mask::l3_banks, 0xf) + mask(Mask::simd16_eus_per_core, 0xff);
    case xe::Query::oa_units:
      if (card.lacks_oa) return count(0) + count(0);
      return count(0) + count(1) +
             bytes_of(xe::OaUnit{.capabilities = 1, .timer_hertz = card.oa_hertz(), .engines = 1},
                      xe::EngineName{});
    case xe::Query::engine_cycles:
      return card.hides_timer
                 ? ""
                 : bytes_of(xe::EngineCycles{.clock = CLOCK_MONOTONIC,
                                             .width = 64,
                                             .cycles = card.timer_ticks(Clock::now())});
    default:
      return {};
  }
}

int query(const IntelCard& card, xe::Query& request) {
  const std::string answer = answer_to(card, request.kind);
  if (answer.empty() || (request.extensions | request.reserved[0] | request.reserved[1]) != 0) {
    return -EINVAL;
  }
  if (request.size != 0 && request.size != answer.size()) return -EINVAL;
  if (request.size != 0 && request.kind == xe::Query::engine_cycles) {
    const auto& asked = *pointer_to<const xe::EngineCycles>(request.data);
    if (asked.clock != CLOCK_MONOTONIC || (asked.engine.instance | asked.engine.gt) != 0) {
      return -EINVAL;
    }
  }
  if (request.size != 0) answer.copy(pointer_to<char>(request.data), answer.size());
  request.size = static_cast<std::uint32_t>(answer.size());
  return 0;
}

bool are_allowed(oa::Generation generation, std::span<const oa::Register> registers) {
  using enum oa::RegisterKind;
  return std::ranges::all_of(registers, [&](const oa::Register& each) {
    return is_allowed(generation, mux, each.address) ||
           is_allowed(generation, boolean, each.address) ||
           is_allowed(generation, flex, each.address);
  });
}

}  // namespace

int IntelKernel::xe_ioctl(unsigned long request, void* argument) {
  if (request == xe::kQueryRequest) return query(*card_, *static_cast<xe::Query*>(argument));
  if (request != xe::kObservationRequest) return -EINVAL;
  const auto& observation = *static_cast<const xe::Observation*>(argument);
  if (observation.extensions != 0 || observation.type != 0) return -EINVAL;
  if (check_access() != 0) return check_access();
  if (observation.operation == xe::Observation::open) return xe_open(observation.parameter);
  if (observation.operation == xe::Observation::remove_config) {
    return remove_config(*pointer_to<std::uint64_t>(observation.parameter));
  }
  if (observation.operation != xe::Observation::add_config) return -EINVAL;
  const auto& config = *pointer_to<const xe::OaConfig>(observation.parameter);
  const std::span registers{pointer_to<const oa::Register>(config.registers), config.count};
  if (config.extensions != 0 || !are_allowed(card_->unit.generation, registers)) return -EINVAL;
  return add_config({config.guid.data(), config.guid.size()}, registers);
}

int IntelKernel::xe_open(std::uint64_t chain) {
  using xe::Property;
  const std::uint64_t format = card_->unit.generation == oa::Generation::xe2 ? 0x10105 : 0x500;
  StreamRequest request;
  for (int links = 0; chain != 0; chain = pointer_to<const Property>(chain)->next) {
    if (++links > 16) return -E2BIG;
    const Property& link = *pointer_to<const Property>(chain);
    if ((link.extension | link.pad | link.second_pad) != 0 || link.key == 0 || link.key > 11) {
      return -EINVAL;
    }
    if (link.key == Property::unit && link.value != 0) return -EINVAL;
    if (link.key == Property::sample) request.samples = link.value != 0;
    if (link.key == Property::config) request.config = link.value;
    if (link.key == Property::format) request.has_format = link.value == format;
    if (link.key == Property::exponent) request.exponent = link.value;
    if (link.key == Property::disabled) request.is_disabled = link.value != 0;
  }
  return open_stream(request);
}

}  // namespace accelstat::simulated
