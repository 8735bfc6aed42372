#include "collectors/allocations/collector.hpp"

#include <cmath>

#include "common/base/text.hpp"

namespace accelstat::allocations {
namespace {

constexpr std::array kAllocated{Measure{Quantity::allocated_seconds, Method::sampled}};
constexpr std::string_view kNoDeviceLoss = "no_device";

struct Setup {
  DeviceInfo device;
  Aliases aliases;
  std::shared_ptr<SharedListings> listings;
};

class AllocationCollector final : public Collector {
 public:
  explicit AllocationCollector(Setup setup) : setup_(std::move(setup)) {}

  Result<void> start(Sink& sink) override {
    read_at_ = sink.now();
    return {};
  }

  Result<void> read(Sink& sink) override {
    const Time now = sink.now();
    const Time since = std::exchange(read_at_, now);
    Aliases aliases = aliases_with(sink.partitions());
    const auto listings = setup_.listings->latest();
    std::ignore = sink.meter({.measures = kAllocated});
    for (const Listing& listing : listings->schedulers) {
      const Duration time = std::min(now, listing.valid_until) - since;
      if (time > Duration{}) count(sink, listing.grants, aliases, time);
      if (listing.trouble) {
        sink.health().degraded(*listing.trouble);
      } else if (now > listing.valid_until) {
        sink.health().degraded(
            {Reason::failed,
             "the last look has not returned; is the job directory on a file system that hangs?"});
      }
    }
    setup_.listings->set_aliases(setup_.device.id, std::move(aliases));
    if (std::exchange(listings_, listings) != listings) count_unmatched(sink, listings->unmatched);
    return {};
  }

  /// A GPU that has gone matches no grant. One that is paused still does.
  Result<void> stop(Sink& /*sink*/, Stop why) override {
    if (why == Stop::exit) setup_.listings->set_aliases(setup_.device.id, {});
    return {};
  }

 private:
  /// A name that is left out shows as a loss, which is better than a wrong bill.
  [[nodiscard]] Aliases aliases_with(const Aliases& partitions) const {
    Aliases aliases = partitions;
    aliases.insert(setup_.aliases.begin(), setup_.aliases.end());
    std::erase_if(aliases, [](const auto& alias) { return alias.second.share == 0; });
    // Slurm's own numbers then count partitions.
    if (!partitions.empty()) aliases.erase(setup_.device.index);
    return aliases;
  }

  static void count(Sink& sink, const std::vector<Grant>& grants, const Aliases& aliases,
                    Duration time) {
    for (const Grant& grant : grants) {
      const auto found = aliases.find(grant.alias);
      if (found == aliases.end()) continue;
      const auto& [partition, share] = found->second;
      const double reserved = std::round(static_cast<double>(time.count()) * share * grant.share);
      sink.meter({.measures = kAllocated, .partition = partition})
          .add({.workload = &grant.workload},
               amount_of(Quantity::allocated_seconds, static_cast<std::uint64_t>(reserved)));
    }
  }

  /// Each GPU that such an id could be of has the loss.
  void count_unmatched(Sink& sink, const std::vector<Grant>& grants) const {
    sink.health().loss(kNoDeviceLoss, 0);
    for (const Grant& grant : grants) {
      if (!grant.vendor.empty() && grant.vendor != setup_.device.vendor) continue;
      sink.health().loss(kNoDeviceLoss, 1);
      sink.health().warn(
          fmt::format("{} is allocated, but matches no GPU here, or its share is not known",
                      in_quotes(grant.alias)));
    }
  }

  Setup setup_;
  Time read_at_;
  std::shared_ptr<const Listings> listings_;  ///< whose losses have been counted
};

}  // namespace

std::vector<Offer> make_offers(const std::shared_ptr<SharedListings>& listings,
                               std::span<const Offer> others) {
  std::map<std::string, Setup> setups;
  for (const Offer& other : others) {
    const DeviceInfo& device = other.device;
    if (!is_accelerator(device.id) || device.id_space != IdSpace::host) continue;
    Setup& setup =
        setups.try_emplace(device.id, Setup{device, {{device.id, {}}}, listings}).first->second;
    for (const auto& [alias, portion] : other.aliases) setup.aliases[alias] = portion;
  }
  std::vector<Offer> offers;
  for (const auto& [id, setup] : setups) {
    std::string key;
    for (const auto& [alias, portion] : setup.aliases)
      key += fmt::format("{} {} ", alias, portion.share);
    offers.push_back({.device = setup.device,
                      .collector = std::string{kName},
                      .make = [own = setup] { return std::make_unique<AllocationCollector>(own); },
                      .key = key,
                      .stage = Stage::derive,
                      .is_add_on = true,
                      .is_polled = true});
  }
  return offers;
}

}  // namespace accelstat::allocations
