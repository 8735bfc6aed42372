#pragma once

#include <string>
#include <vector>

#include "daemon/devices/recorder.hpp"
#include "tests/support/scrape.hpp"

namespace accelstat::test {

/// A real Sink and ledger, for driving a collector by hand.
struct Recording {
  Ledger ledger{"gpu", IdSpace::device, {.limit = 1'000'000}};
  std::vector<Error> errors;
  std::vector<std::string> warnings;
  Recorder sink{"test",
                ledger,
                {.on_error = [this](const Error& error) { errors.push_back(error); },
                 .heartbeat = [] { return true; },
                 .on_warning = [this](const std::string& text) { warnings.push_back(text); }}};

  Scrape scrape() { return Scrape{DeviceSnapshot{{"gpu"}, {sink.status()}, ledger.snapshot()}}; }

  double total(const std::string& quantity) {
    return scrape().sum("accelstat_device_" + quantity + "_total");
  }
};

}  // namespace accelstat::test
