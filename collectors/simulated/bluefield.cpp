#include "collectors/simulated/bluefield.hpp"

#include <array>
#include <mutex>

#include "collectors/dpa/scanner.hpp"
#include "collectors/simulated/doca_library.hpp"
#include "collectors/simulated/driven.hpp"
#include "common/base/clock.hpp"

namespace accelstat::simulated {
namespace {

constexpr std::string_view kAddress = "0000:03:00.0";
constexpr std::array<std::string_view, 4> kPrograms{"packet_filter", "pcc_algorithm", "virtio_net",
                                                    "nvme_target"};
constexpr std::uint32_t kThreadsPerProcess = 16;
/// Each thread runs once in this time, for a part of it.
constexpr Duration kPeriod = std::chrono::milliseconds{20};

DpaMachine& machine() {
  static const std::shared_ptr<DpaMachine> made = [] {
    auto opened = DpaMachine::open().value();
    opened->add_card(kAddress);
    doca::attach(opened);
    return opened;
  }();
  return *made;
}

class WorkingCard final : public Driven {
 public:
  WorkingCard(std::unique_ptr<Collector> collector, std::uint32_t threads)
      : Driven(std::move(collector)) {
    populate(threads);
  }

  bool configure(const OptionValues& values) override {
    populate(values.get<BlueFieldOptions>().threads);
    return Driven::configure(values);
  }

 private:
  static void populate(std::uint32_t threads) {
    const std::lock_guard lock{machine()};
    DpaCard& card = machine().cards().front();
    if (card.threads().size() > threads) {
      for (std::uint32_t id = DpaCard::kMostProcesses; id-- > threads / kThreadsPerProcess;) {
        if (card.processes.at(id).alive) card.end_process(id);
      }
    }
    for (auto id = static_cast<std::uint32_t>(card.threads().size()); id < threads; ++id) {
      const std::uint32_t process = id / kThreadsPerProcess;
      if (id % kThreadsPerProcess == 0) {
        card.spawn(process, kPrograms.at(process % kPrograms.size()));
      }
      card.spawn_thread(process, id, fmt::format("worker_{}", id % kThreadsPerProcess));
    }
  }

  void work() override {
    const auto periods = (Clock::now() - worked_until_) / kPeriod;
    worked_until_ += periods * kPeriod;
    const std::lock_guard lock{machine()};
    DpaCard& card = machine().cards().front();
    for (DpaCard::Thread& thread : card.threads()) {
      // At 1.8 GHz a microsecond's tick is 1,800 cycles.
      const std::uint64_t ticks = 150 + (std::uint64_t{thread.id} * 1237 % 9000);
      const std::uint64_t instructions = ticks * (140 + (90 * (thread.process % kPrograms.size())));
      card.run(thread, {ticks, ticks * 1800, instructions, static_cast<std::uint64_t>(periods)});
    }
  }

  Time worked_until_ = Clock::now();
};

}  // namespace

std::vector<Offer> bluefield(const OptionValues& values) {
  const std::uint32_t threads = values.get<BlueFieldOptions>().threads;
  if (!values.get<dpa::Options>().enabled) return {};
  machine();
  std::vector<Offer> offers = dpa::offers_for(dpa::bind_doca(doca::find_symbol).value(),
                                              {{std::string{kAddress}, true}}, values);
  std::erase_if(offers, [](const Offer& offer) { return offer.device.id != kAddress; });
  for (Offer& offer : offers) {
    // Not its address, which a real card may have.
    offer.device = {"demo-bluefield", "nvidia", "Simulated BlueField-3", "", IdSpace::device, true};
    offer.make = [make = offer.make, threads] {
      return std::make_unique<WorkingCard>(make(), threads);
    };
  }
  return offers;
}

}  // namespace accelstat::simulated
