#include "collectors/drm/jobs/events.hpp"

#include <algorithm>

namespace accelstat::jobs {
namespace {

using enum Family;
using enum Stage;

// clang-format off
constexpr std::array kTracepoints{
    // From Linux 6.17.
    Tracepoint{{"gpu_scheduler", "drm_sched_job_done"}, scheduler, done, {"fence_context", "fence_seqno"}, "", ""},
    Tracepoint{{"gpu_scheduler", "drm_sched_job_run"}, scheduler, run, {"fence_context", "fence_seqno"}, "dev", "name"},
    Tracepoint{{"gpu_scheduler", "drm_sched_job_queue"}, scheduler, submit, {"fence_context", "fence_seqno"}, "dev", "name"},
    // Before it.
    Tracepoint{{"gpu_scheduler", "drm_sched_process_job"}, scheduler, done, {"fence", ""}, "", ""},
    Tracepoint{{"gpu_scheduler", "drm_run_job"}, scheduler, run, {"fence", ""}, "", "name"},
    Tracepoint{{"gpu_scheduler", "drm_sched_job"}, scheduler, submit, {"fence", ""}, "", "name"},

    Tracepoint{{"dma_fence", "dma_fence_signaled"}, amdgpu, done, {"context", "seqno"}, "", ""},
    Tracepoint{{"amdgpu", "amdgpu_sched_run_job"}, amdgpu, run, {"context", "seqno"}, "", "timeline"},
    Tracepoint{{"amdgpu", "amdgpu_cs_ioctl"}, amdgpu, submit, {"context", "seqno"}, "", "timeline"},

    Tracepoint{{"i915", "i915_request_retire"}, i915, done, {"ctx", "seqno"}, "", ""},
    Tracepoint{{"i915", "i915_request_queue"}, i915, submit, {"ctx", "seqno"}, "dev", "class"},
    // It names the device, and the scheduler's event that follows it names the ring.
    Tracepoint{{"xe", "xe_sched_job_exec"}, xe, submit, {"", ""}, "dev", ""},
};
// clang-format on

/// Older kernels lack some names, or give only a pointer to them.
std::optional<host::TraceField> text_field(const host::EventFormat& format, std::string_view name) {
  const auto found = format.fields.find(name);
  if (found == format.fields.end() || !found->second.is_text) return std::nullopt;
  return found->second;
}

/// As in i915's fdinfo.
std::string_view i915_class_name(std::uint64_t number) {
  constexpr std::array kNames{"render", "copy", "video", "video-enhance", "compute"};
  return number < kNames.size() ? kNames.at(number) : "other";
}

}  // namespace

std::span<const Tracepoint> tracepoints() { return kTracepoints; }

Formats choose_tracepoints(Formats formats) {
  const auto names_rings = [&](Family family) {
    return std::ranges::any_of(formats, [&](const auto& entry) {
      const auto& [tracepoint, format] = entry;
      return tracepoint->family == family && tracepoint->stage == submit &&
             text_field(format, tracepoint->ring);
    });
  };
  // The scheduler tells of all amdgpu's jobs, the kernel's own too, and with fewer events.
  const Family spare = names_rings(scheduler) || !names_rings(amdgpu) ? amdgpu : scheduler;
  std::erase_if(formats, [&](const auto& entry) { return entry.first->family == spare; });
  return formats;
}

Result<void> EventDecoder::add(const Tracepoint& tracepoint, const host::EventFormat& format) {
  std::string_view missing;
  const auto find = [&](std::string_view name) -> std::optional<host::TraceField> {
    if (const auto found = format.fields.find(name); found != format.fields.end()) {
      return found->second;
    }
    if (!name.empty()) missing = name;
    return std::nullopt;
  };
  const auto find_name = [&](std::string_view name) {
    return tracepoint.family == i915 ? find(name) : text_field(format, name);
  };
  const Layout layout{&tracepoint,
                      find("common_pid"),
                      find_name(tracepoint.device),
                      find_name(tracepoint.ring),
                      {find(tracepoint.key[0]), find(tracepoint.key[1])}};
  remove(tracepoint);
  if (!missing.empty()) {
    return fail(Reason::unsupported, "the format of {}/{} has no field {}", tracepoint.event.system,
                tracepoint.event.name, missing);
  }
  layouts_.insert_or_assign(format.id, layout);
  return {};
}

void EventDecoder::remove(const Tracepoint& tracepoint) {
  std::erase_if(layouts_,
                [&](const auto& entry) { return entry.second.tracepoint == &tracepoint; });
}

bool EventDecoder::has(const Tracepoint& tracepoint) const {
  return std::ranges::any_of(
      layouts_, [&](const auto& entry) { return entry.second.tracepoint == &tracepoint; });
}

Result<std::optional<Event>> EventDecoder::decode(const host::TraceRecord& record) const {
  const Bytes bytes = record.bytes;
  const auto found =
      bytes.size() < 2 ? layouts_.end() : layouts_.find(load<std::uint16_t>(bytes.data()));
  if (found == layouts_.end()) return std::nullopt;
  const Layout& layout = found->second;

  bool fits = true;
  const auto checked = [&](auto value) {
    fits = fits && value.has_value();
    return value.value_or(typename decltype(value)::value_type{});
  };
  const auto number = [&](const auto& field) {
    return field ? checked(field->number_in(bytes)) : 0;
  };
  const auto text = [&](const auto& field) {
    return ShortText{field ? checked(field->text_in(bytes)) : ""};
  };

  Event event{layout.tracepoint->family,
              layout.tracepoint->stage,
              record.time_ns,
              number(layout.tid),
              {number(layout.key[0]), number(layout.key[1])}};
  if (event.family == amdgpu) {
    // dma_fence has 32 bits of each, and amdgpu has 64 from Linux 6.17.
    for (std::uint64_t& part : event.key) part &= UINT32_MAX;
  }
  if (event.family != i915) {
    event.device = text(layout.device);
    event.ring = text(layout.ring);
  } else if (event.stage == submit) {
    event.device = ShortText{fmt::format("card{}", number(layout.device))};
    event.ring = ShortText{i915_class_name(number(layout.ring))};
  }
  if (fits) return event;
  return fail(Reason::corrupt, "a record of {} does not fit its format",
              layout.tracepoint->event.name);
}

}  // namespace accelstat::jobs
