#include "daemon/cli/stat.hpp"

#include "daemon/cli/visit.hpp"

namespace accelstat::cli {
namespace {

constexpr std::size_t kMostSpans = 200'000;

bool has_processes(const DeviceView& device) {
  return !device.snapshot->totals.process_info->empty();
}

void begin_visit(const Offer& offer, std::list<Visit>& visits, Results& results) {
  Recorder::Hooks hooks;
  hooks.on_span = [&, device = offer.device.id, place = std::ssize(visits)](
                      const Owner& owner, const timeline::Span& span) {
    if (results.spans.size() < kMostSpans) {
      results.spans.emplace_back(device, owner, span);
    } else {
      std::next(visits.begin(), place)->sink().loss("not_listed", 1);
    }
  };
  visits.emplace_back(offer, hooks).poll();
}

}  // namespace

// clang-tidy 19 overlooks every change to a variable in this function.
// NOLINTBEGIN(misc-const-correctness,performance-unnecessary-value-param)
Exit stat(const StatCommand& command, Settings settings) {
  settings.dpa.enabled = true;
  const auto offers = cards_to_visit(settings);
  if (!offers) return report_error(offers.error(), Exit::failed);

  catch_signals();
  Results results;
  std::list<Visit> visits;
  for (const Offer& offer : *offers) begin_visit(offer, visits, results);
  poll_for(visits, command.duration, dpa_interval(settings, std::chrono::milliseconds{50}));
  for (Visit& visit : visits) visit.finish(results);

  const dpa::Counting& counting = settings.dpa.counting;
  if ((counting.process || counting.thread) && !results.devices.empty() &&
      std::ranges::none_of(results.devices, has_processes)) {
    return report_error({Reason::absent, "no DPA process or thread with that id was counted"},
                        Exit::failed);
  }
  const Exit printed =
      results.devices.empty() ? Exit::failed : print(render(results, command.format));
  return std::ranges::any_of(visits, &Visit::has_failed) ? Exit::failed : printed;
}
// NOLINTEND(misc-const-correctness,performance-unnecessary-value-param)

}  // namespace accelstat::cli
