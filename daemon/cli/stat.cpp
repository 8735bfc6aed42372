#include "daemon/cli/commands.hpp"
#include "daemon/cli/measurement.hpp"
#include "daemon/devices/discovery.hpp"

namespace accelstat::cli {
namespace {

constexpr std::size_t kMostSpans = 200'000;

bool has_processes(const DeviceView& device) {
  return !device.snapshot->totals.process_info->empty();
}

/// It also lists each execution.
class ListedMeasurement final : public Measurement, private Timeline {
 public:
  ListedMeasurement(const Offer& offer, Duration poll_interval, Results& results)
      : Measurement(offer, poll_interval), results_(results) {}

 private:
  Timeline* timeline() override { return this; }

  void add(const Owner& owner, timeline::Span span) override {
    if (results_.spans.size() < kMostSpans) {
      results_.spans.emplace_back(info().id, owner, span);
    } else {
      drop(1);
    }
  }

  void drop(std::uint64_t count) override { sink().health().loss("not_listed", count); }

  Results& results_;
};

Result<std::vector<Offer>> find_cards(const Settings& settings) {
  std::vector<Offer> offers;
  for (Found& found : find_devices(settings, host_of(settings))) {
    if (found.why_none) return Failure{*found.why_none};
    std::ranges::move(found.offers, std::back_inserter(offers));
  }
  if (offers.empty()) return fail(Reason::absent, "no DPA card found; --demo has a simulated one");
  return offers;
}

}  // namespace

// clang-tidy 19 overlooks every change to a variable in this function.
// NOLINTBEGIN(misc-const-correctness)
Exit run(const StatCommand& command, const Settings& settings) {
  const auto offers = find_cards(settings);
  if (!offers) return report_error(offers.error(), Exit::failed);

  catch_signals();
  Results results;
  const Duration interval = interval_for(*offers, std::chrono::milliseconds{50});
  Measurements measurements;
  for (const Offer& offer : *offers) {
    measurements.push_back(std::make_unique<ListedMeasurement>(offer, interval, results));
    measurements.back()->poll();
  }
  poll_for(measurements, command.duration, interval,
           [&] { return !have_all_failed(measurements); });
  const bool is_whole = finish_all(measurements, results);

  const auto& given = settings.options.given;
  if ((given.contains("collector.dpa.process-id") || given.contains("collector.dpa.thread-id")) &&
      !results.devices.empty() && std::ranges::none_of(results.devices, has_processes)) {
    return report_error({Reason::absent, "no DPA process or thread with that id was counted"},
                        Exit::failed);
  }
  const Exit printed =
      results.devices.empty() ? Exit::failed : print(render(results, command.format));
  return is_whole ? printed : Exit::failed;
}
// NOLINTEND(misc-const-correctness)

}  // namespace accelstat::cli
