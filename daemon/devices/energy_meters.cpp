#include "daemon/devices/energy_meters.hpp"

namespace accelstat {

MeterId EnergyMeters::open(Quantity quantity, std::string_view partition) {
  const std::array measures{Measure{quantity, Method::estimated}};
  return ledger_.open(kSharedMeter, {.measures = measures, .partition = partition}).value();
}

void EnergyMeters::add(const Energy::Amount& amount) {
  if (amount.is_counted) {
    ledger_.add(open(Quantity::energy_joules, ""), {},
                amount_of(Quantity::energy_joules, amount.recent + amount.earlier));
  }
  bill("", {}, amount.earlier);
  waiting_ += amount.recent;
  has_news_ = true;
}

void EnergyMeters::note_usage(MeterId meter, const Owner& owner, std::uint64_t nanoseconds) {
  if (!partitions_.contains(meter)) return;
  has_worked_ = true;
  // A DPA has thousands of users, and no energy.
  if (estimates_.empty()) return;
  users_[owner.process
             ? User{meter, owner.process->id, processes_.known(owner.process->id), nullptr}
             : User{meter, std::nullopt, nullptr, owner.workload}] += nanoseconds;
}

void EnergyMeters::begin_poll() {
  // Those of a deferred poll wait with its energy.
  std::erase_if(users_,
                [&](const auto& user) { return !has_news_ || user.first.workload != nullptr; });
  is_deferred_ = has_worked_ = false;
}

void EnergyMeters::end_poll(Time now) {
  constexpr Duration kLongestDeferral = std::chrono::seconds{15};
  if (!has_news_ || (is_deferred_ && now < shared_until_ + kLongestDeferral)) return;
  has_news_ = false;
  shared_until_ = now;
  std::uint64_t usage_left = 0;
  for (const auto& [user, usage] : users_) usage_left += usage;
  for (const auto& [user, usage] : users_) {
    // NOLINTNEXTLINE(*.DivideZero): every usage is 1 or more
    const auto part = static_cast<std::uint64_t>(__uint128_t{waiting_} * usage / usage_left);
    bill(partitions_.at(user.meter),
         user.pid ? processes_.owner(user.who) : Owner{.workload = user.workload}, part);
    waiting_ -= part;
    usage_left -= usage;
  }
  bill("", {}, std::exchange(waiting_, 0));
}

void EnergyMeters::bill(std::string_view partition, const Owner& owner, std::uint64_t microjoules) {
  auto meter = estimates_.find(partition);
  if (meter == estimates_.end())
    meter = estimates_.emplace(partition, open(Quantity::estimated_energy_joules, partition)).first;
  if (microjoules > 0)
    ledger_.add(meter->second, owner, amount_of(Quantity::estimated_energy_joules, microjoules));
}

}  // namespace accelstat
