// Totals never fall and the books balance, under random churn.

#include <set>

#include "collectors/ranges/report.hpp"
#include "daemon/ledger/ledger.hpp"
#include "tests/support/property.hpp"
#include "tests/support/scripted.hpp"

namespace accelstat::test {
namespace {

/// Each level's totals by the text of their labels, and then the totals of ranges.
using Page = std::array<std::map<std::string, std::uint64_t>, 5>;
constexpr std::size_t kRangesOfPage = 4;

constexpr std::array kThreeMeasures{Measure{Quantity::cycles, Method::exact},
                                    Measure{Quantity::instructions, Method::sampled},
                                    Measure{Quantity::busy_seconds, Method::exact}};

const std::array<std::string, 5> names{"", "a", "b\xFE", "b\xFF", "\"\n\\"};
const std::array<Workload, 6> some_workloads{Workload{},
                                             Workload{.unit = "one.service"},
                                             Workload{.unit = "overflow"},
                                             Workload{.pod_namespace = "n", .pod = "p"},
                                             Workload{.slurm_job_id = "1"},
                                             Workload{.slurm_job_id = "2"}};

template <class T>
T below(T bound) {
  return *rc::gen::resize(100, rc::gen::inRange<T>(0, bound));
}

SeriesSettings any_settings() {
  return {*rc::gen::element<std::size_t>(1, 12, 40, 100'000), Level::thread,
          *rc::gen::element<Duration>(0s, 10s, 1h), *rc::gen::element<Duration>(0s, 0s, 30s)};
}

Owner any_owner() {
  Owner owner;
  if (below(8) > 0) owner.process = Task{below<std::uint64_t>(12), names.at(below(names.size()))};
  if (below(3) > 0) owner.thread = Task{below<std::uint64_t>(4), names.at(below(names.size()))};
  if (below(4) > 0) owner.workload = &some_workloads.at(below(some_workloads.size()));
  return owner;
}

class Churn {
 public:
  void step() {
    const int action = below(20);
    if (action < 9) {
      add(any_owner(), 1 + below<std::uint64_t>(1'000'000));
    } else if (action < 12) {
      add_ranges(any_owner(), 1 + below<std::uint64_t>(1'000'000));
    } else if (action < 16) {
      const Owner owner = any_owner();
      ledger_.end(owner);
      if (owner.process && !owner.thread) live_.erase(owner.process->id);
      turn_page(false);
    } else if (action < 19) {
      ledger_.advance(now_ += *rc::gen::element<Duration>(1s, 20s, 2h));
      turn_page(true);
    } else {
      ledger_.configure(settings_ = any_settings());
      limit_ = std::max(limit_, settings_.limit);
      turn_page(false);
    }
  }

 private:
  void add(Owner owner, std::uint64_t amount) {
    const MeterId meter = meters_.at(below(meters_.size()));
    // Kept through ends and evictions, so that most of them are out of date.
    if (owner.process && owner.thread && below(2) == 0) {
      owner.handle = &handles_[{meter, owner.process->id, owner.thread->id}];
    }
    Work work = cycles(amount);
    work[Quantity::instructions] = 2 * amount;
    work[Quantity::busy_seconds] = 3 * amount;
    ledger_.add(meter, owner, work);
    const auto rises = turn_page(false);
    RC_ASSERT(rises[kRangesOfPage].empty());
    const auto exactly_one = [&](Level level) {
      const auto& risen = rises.at(static_cast<std::size_t>(level));
      return risen.size() == 1 && risen.begin()->second == amount;
    };
    RC_ASSERT(exactly_one(Level::device));
    RC_ASSERT(exactly_one(Level::process));
    RC_ASSERT(exactly_one(Level::workload) || (may_be_warming_ && rises[1].empty()));
    RC_ASSERT(exactly_one(Level::thread) || rises[3].empty());
    if (owner.thread && settings_.limit > 1000) RC_ASSERT(exactly_one(Level::thread));

    const std::string& labels = rises[2].begin()->first;
    if (labels.find("overflow") != std::string::npos) {
      RC_ASSERT(settings_.limit < 1000U);
    } else if (owner.process) {
      RC_ASSERT(labels.find(fmt::format("process_id=\"{}\"", owner.process->id)) !=
                std::string::npos);
      live_[owner.process->id].insert(labels);
    }
  }

  void add_ranges(const Owner& owner, std::uint64_t count) {
    const std::string& tag = names.at(below(names.size()));
    Work work;
    work[Quantity::executions] = count;
    work[Quantity::busy_seconds] = 2 * count;
    ledger_.add(ledger_.open("test", ranges::kMeter).value(), owner, work,
                {below(2) == 0 ? "default" : "io", tag});
    const auto rises = turn_page(false);
    RC_ASSERT(rises[0].empty() && rises[1].empty() && rises[2].empty() && rises[3].empty());
    RC_ASSERT(rises[kRangesOfPage].size() == 1U);
    const auto& [labels, rise] = *rises[kRangesOfPage].begin();
    RC_ASSERT(rise == count);
    if (settings_.limit > 1000) RC_ASSERT(labels.find("channel=") != std::string::npos);
  }

  /// Takes a snapshot, checks what must always hold, and returns what has risen.
  Page turn_page(bool time_passed) {
    may_be_warming_ = may_be_warming_ || settings_.warmup > 0s;
    const Totals totals = ledger_.snapshot();
    Page page;
    Page rises;
    std::size_t limited = totals.process_info->size();
    const auto read = [&](const Table& table, std::size_t part) {
      for (std::size_t row = 0; row < table.rows(); ++row) {
        const std::string& labels = table.labels_at(row).text();
        const std::uint64_t value = table.at(row, 0);
        // Every report has twice its first quantity in the second, and three times in the third.
        for (std::size_t column = 1; column < table.columns.size(); ++column) {
          RC_ASSERT(table.at(row, column) == value * (column + 1));
        }
        RC_ASSERT(page.at(part).emplace(labels, value).second);
        const std::uint64_t before = last_.at(part)[labels];
        RC_ASSERT(value >= before);
        if (value > before) rises.at(part)[labels] = value - before;
        const bool catch_all =
            labels.ends_with("\"overflow\"") || labels.ends_with("\"unattributed\"");
        if (table.level != Level::device && !catch_all) limited += table.columns.size();
      }
    };
    for (const Table& table : totals.tables) {
      read(table, table.breakdown != nullptr ? kRangesOfPage : std::size_t(table.level));
    }
    RC_ASSERT(limited <= limit_);
    if (time_passed) {
      RC_ASSERT(rises[0].empty() && rises[2].empty() && rises[3].empty());  // folded nowhere
      RC_ASSERT(rises[kRangesOfPage].empty());
      for (const auto& [id, series] : live_) {
        for (const std::string& labels : series) RC_ASSERT(page[2].contains(labels));
      }
    }
    last_ = page;
    return rises;
  }

  SeriesSettings settings_ = any_settings();
  std::size_t limit_ = settings_.limit;  ///< the highest so far
  bool may_be_warming_ = false;
  Ledger ledger_{"gpu", IdSpace::host, settings_};
  std::array<MeterId, 2> meters_{ledger_.open("test", {"render", kThreeMeasures}).value(),
                                 ledger_.open("test", {"copy", kCycles}).value()};
  Time now_;
  Page last_;
  std::map<std::tuple<MeterId, std::uint64_t, std::uint64_t>, SeriesHandle> handles_;
  std::map<std::uint64_t, std::set<std::string>> live_;
};

}  // namespace

TEST_CASE("ledger: under churn no total falls and each report has one series at each level") {
  check_property([] {
    Churn churn;
    for (int steps = *rc::gen::inRange(1, 300); steps > 0; --steps) churn.step();
  });
}

TEST_CASE("ledger: no total falls as recorded owners expire and the finest level changes") {
  check_property([] {
    Ledger ledger{"gpu", IdSpace::recorded, any_settings()};
    const MeterId meter = ledger.open("test", {"shader", kCycles}).value();
    Time now;
    std::map<std::string, std::uint64_t> last;
    for (int steps = *rc::gen::inRange(1, 300); steps > 0; --steps) {
      const int action = below(10);
      SeriesSettings settings = any_settings();
      settings.finest_level = kLevels.at(below(kLevels.size()));
      if (action == 0) ledger.configure(settings);
      if (action == 1) ledger.end(any_owner());
      if (action == 2) ledger.advance(now += *rc::gen::element<Duration>(1s, 20s, 2h));
      if (action > 2) ledger.add(meter, any_owner(), cycles(1));

      std::map<std::string, std::uint64_t> page;
      for (const Table& table : ledger.snapshot().tables) {
        for (std::size_t row = 0; row < table.rows(); ++row) {
          const std::string& labels = table.labels_at(row).text();
          RC_ASSERT(page.emplace(labels, table.at(row, 0)).second);
          RC_ASSERT(page[labels] >= last[labels]);
        }
      }
      last = page;
    }
  });
}

TEST_CASE("ledger: once the warm-up is over the workloads add up to the device") {
  check_property([] {
    SeriesSettings settings = any_settings();
    settings.warmup = 30s;
    Ledger ledger{"gpu", IdSpace::recorded, settings};
    const MeterId meter = ledger.open("test", {"shader", kCycles}).value();
    const auto amounts =
        *rc::gen::container<std::vector<std::uint32_t>>(rc::gen::arbitrary<std::uint32_t>());
    for (const std::uint32_t amount : amounts) ledger.add(meter, any_owner(), cycles(amount));
    ledger.advance(Time{} + 30s);
    const Totals totals = ledger.snapshot();
    const auto sum = [](const auto& values) {
      return std::accumulate(values.begin(), values.end(), 0ULL);
    };
    RC_ASSERT(sum(totals.tables.at(0).values) == sum(amounts));
    RC_ASSERT(sum(totals.tables.at(1).values) == sum(amounts));
  });
}

}  // namespace accelstat::test
