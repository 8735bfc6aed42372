// benchmarks [NAME...] runs those that are named, or else all.

#include <cstdio>
#include <exception>
#include <span>
#include <string_view>

#include "tests/bench/bench.hpp"

int main(int count, char** words) {
  using namespace accelstat::bench;  // NOLINT(google-build-using-namespace)
  const auto names = std::span{words, static_cast<std::size_t>(count)}.subspan(1);
  const auto run = [&](std::string_view name, void (*benchmark)()) {
    if (names.empty() || std::ranges::count(names, name) > 0) benchmark();
  };
  try {
    run("sqtt", sqtt_decoding);
    run("dpa", dpa_poll);
    run("oa", oa_accumulation);
    run("fdinfo", fdinfo_poll);
    run("node", whole_node);
    run("polls", node_poll);
    run("scrape", scrape_cost);
    run("scaling", scaling);
    // Last, as their threads never end.
    run("probes", probe_dispatch);
    run("ranges", range_cost);
  } catch (const std::exception& error) {
    std::printf("benchmark failed: %s\n", error.what());
    return 1;
  }
}
