#pragma once

#include <nlohmann/json.hpp>

#include "common/timeline/text.hpp"
#include "daemon/devices/recorder.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace accelstat::fuzz {

/// A real ledger. Whatever is put on its timeline must be JSON.
struct Books {
  static void check(const Owner& /*owner*/, timeline::Span span) {
    require(nlohmann::json::accept(
        timeline::lines_of({std::move(span), {}, {}}, 1).insert(0, "[0") + "]"));
  }

  ~Books() { ledger.snapshot(); }

  std::string kept;
  Ledger ledger{"device", IdSpace::device, {.limit = 200}};
  Recorder sink{"fuzz",
                ledger,
                {.on_error = [](const Error&) {},
                 .heartbeat = [] { return true; },
                 .on_span = check,
                 .on_input = [this](const std::string&,
                                    Bytes bytes) { kept.append(bytes.begin(), bytes.end()); }}};
};

}  // namespace accelstat::fuzz
