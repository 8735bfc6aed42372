#include "collectors/kfd/collector.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "collectors/feeds/proc/processes.hpp"
#include "collectors/losses.hpp"

namespace accelstat::kfd {
namespace {

constexpr std::array kBusyMeasures{Measure{Quantity::estimated_busy_seconds, Method::estimated}};
/// No GPU has as many compute units.
constexpr std::uint64_t kMostUnits = 65535;

class BusyCollector final : public Collector {
 public:
  explicit BusyCollector(Setup setup) : setup_(std::move(setup)), processes_(setup_.host.procfs) {}

  void adapt(const Setup& setup) { setup_ = setup; }

  Result<void> start() override {
    read_at_.reset();
    return {};
  }

  Result<void> read(Sink& sink) override {
    const Time now = setup_.now();
    setup_.owners->end_those_gone(sink, now);
    processes_.forget_idle(now);
    // One reading says little of a long gap.
    const Duration time = std::min(now - read_at_.value_or(now), setup_.poll_interval * 2);
    read_at_ = now;
    const auto percent = setup_.gpu.check_present().and_then([&] { return read_percent(); });
    if (!percent) return Failure{percent.error()};

    const Meter meter = sink.meter("shader", kBusyMeasures);
    sink.loss(kImplausibleLoss, *percent > 100 ? 1 : 0);
    if (*percent > 0 && *percent <= 100 && time > Duration{}) {
      share(sink, meter, static_cast<std::uint64_t>(time.count()) / 100 * *percent, now);
    }
    if (setup_.ids.empty()) {
      sink.hindered({Reason::denied,
                     "all busy time is unattributed, as the kernel hides this GPU's KFD id; give "
                     "the daemon access to its node in /dev/dri"});
    }
    return {};
  }

  /// There is no counter to clear, and nothing is held.
  Result<void> restart(Sink& /*sink*/) override { return {}; }
  Result<void> stop(Sink& /*sink*/, Stop /*why*/) override { return {}; }

 private:
  [[nodiscard]] std::vector<std::filesystem::path> rocm_processes() const {
    return entries_of(setup_.host.sysfs / "class/kfd/kfd/proc");
  }

  /// Asking wakes a GPU, or keeps it awake. One that ROCm has open stays awake anyway.
  [[nodiscard]] Result<std::uint64_t> read_percent() const {
    if (setup_.gpu.is_suspended() || (setup_.gpu.may_suspend() && rocm_processes().empty()))
      return 0;
    const auto path = setup_.gpu.folder / "gpu_busy_percent";
    const auto text = read_file(path, 4096);
    if (!text && text.error().reason == Reason::absent) {
      return fail(Reason::unsupported, "the driver gives no gpu_busy_percent for this GPU");
    }
    if (!text) return Failure{text.error()};
    if (const auto percent = parse_decimal(trim(*text))) return *percent;
    return fail(Reason::corrupt, "{}: is no number", path.native());
  }

  /// The compute units' worth of waves that each process has on the GPU at this moment, by pid.
  [[nodiscard]] std::map<std::uint64_t, std::uint64_t> read_occupancy() const {
    std::map<std::uint64_t, std::uint64_t> units;
    for (const auto& folder : rocm_processes()) {
      const auto pid = parse_decimal(folder.filename().native());
      for (const std::uint64_t id : setup_.ids) {
        const auto count =
            parse_decimal(read_attribute(folder / fmt::format("stats_{}/cu_occupancy", id)));
        if (pid && count > 0U && count <= kMostUnits) units[*pid] += *count;
      }
    }
    return units;
  }

  void share(Sink& sink, Meter meter, std::uint64_t nanoseconds, Time now) {
    const auto occupancy = read_occupancy();
    std::uint64_t units_left = 0;
    for (const auto& [pid, units] : occupancy) units_left += units;
    Work work;
    std::uint64_t& part = work[Quantity::estimated_busy_seconds];
    for (const auto& [pid, units] : occupancy) {
      part = static_cast<std::uint64_t>(__uint128_t{nanoseconds} * units / units_left);
      setup_.owners->add(sink, meter, processes_.find(pid, now), work);
      nanoseconds -= part;
      units_left -= units;
    }
    part = nanoseconds;
    if (occupancy.empty()) setup_.owners->add(sink, meter, nullptr, work);
  }

  Setup setup_;
  feeds::Processes processes_;
  std::optional<Time> read_at_;
};

}  // namespace

Offer make_offer(DeviceInfo device, const Setup& setup) {
  return {std::move(device), std::string{kName},
          [=] { return std::make_unique<BusyCollector>(setup); },
          [=](Collector& running) {
            dynamic_cast<BusyCollector&>(running).adapt(setup);
            return true;
          }};
}

}  // namespace accelstat::kfd
