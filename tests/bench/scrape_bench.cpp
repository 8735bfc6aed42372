#include <fmt/core.h>

#include <thread>

#include "tests/bench/bench.hpp"
#include "tests/bench/exporter.hpp"
#include "tests/support/files.hpp"

namespace accelstat::bench {
namespace {

using namespace std::chrono_literals;

constexpr double kSeriesPerThread = 4.3125;  // with a sixteenth of its process's five
constexpr int kScrapes = 12;

/// Ours, and the stock exporter with as many series. Both change their values once a second.
struct Rivals {
  explicit Rivals(double about)
      : ours(Exporter::with_card(runtime.path(),
                                 static_cast<std::size_t>(about / kSeriesPerThread))),
        series(settled_series()),
        stock(Exporter::stock(series)) {}

  [[nodiscard]] std::size_t settled_series() const {
    std::this_thread::sleep_for(2500ms);
    return series_in(ours.scrape());
  }

  /// The CPU time of both over some periods, each of which begins with `action` on each.
  [[nodiscard]] Race during(int periods, std::chrono::milliseconds period,
                            const std::function<void(const Exporter&)>& action) const {
    const Race before{ours.cpu_seconds(), stock.cpu_seconds()};
    auto next = std::chrono::steady_clock::now();
    for (int count = 0; count < periods; ++count) {
      action(ours);
      action(stock);
      std::this_thread::sleep_until(next += period);
    }
    return {ours.cpu_seconds() - before.ours, stock.cpu_seconds() - before.baseline};
  }

  test::TempDir runtime;
  Exporter ours;
  std::size_t series;
  Exporter stock;
};

void print_row(const std::string& what, Race figures, double target) {
  const double ratio = figures.baseline / figures.ours;
  fmt::print("{:<34}{:>9.2f}{:>9.1f}{:>9}{:>8}  {}\n", what, figures.ours, figures.baseline,
             fmt::format("1/{:.1f}", ratio), fmt::format("1/{}", target), verdict(ratio >= target));
}

void measure_scrapes(const Rivals& rivals) {
  const Race idle = rivals.during(kScrapes, 1s, [](const Exporter&) {});
  for (const bool gzip : {false, true}) {
    const Race busy = rivals.during(kScrapes, 1s, [=](const Exporter& each) { each.scrape(gzip); });
    print_row(fmt::format("{} series, {}, ms", rivals.series, gzip ? "gzip" : "plain"),
              {(busy.ours - idle.ours) * 1e3 / kScrapes,
               (busy.baseline - idle.baseline) * 1e3 / kScrapes},
              gzip ? 10 : 20);
  }
  const auto bytes = [&](const Exporter& each) {
    return static_cast<double>(each.scrape(true).size()) / static_cast<double>(rivals.series);
  };
  print_row("  gzip bytes a series", {bytes(rivals.ours), bytes(rivals.stock)}, 1);
}

}  // namespace

void scrape_cost() {
  fmt::print("\nScrapes: CPU time and memory of the whole process, beside the stock exporter's\n");
  if (Exporter::lacks_stock()) return;
  fmt::print("{:<34}{:>9}{:>9}{:>9}{:>8}\n", "", "ours", "stock", "ratio", "target");
  {
    const Rivals rivals{10'000};
    measure_scrapes(rivals);
    const Race minute = rivals.during(4, 15s, [](const Exporter& each) { each.scrape(true); });
    print_row("  a minute with 4 scrapes, ms", {minute.ours * 1e3, minute.baseline * 1e3}, 6);
    const double peak = rivals.ours.peak_mebibytes();
    fmt::print("{:<34}{:>9.2f}{:>26}  {}\n", "  peak memory, MiB", peak, 32, verdict(peak < 32));
  }
  const Rivals rivals{100'000};
  measure_scrapes(rivals);
  print_row("  peak memory, MiB", {rivals.ours.peak_mebibytes(), rivals.stock.peak_mebibytes()}, 4);
}

}  // namespace accelstat::bench
