#pragma once

#include <nlohmann/json.hpp>

#include "common/timeline/text.hpp"
#include "daemon/devices/device_sink.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace accelstat::fuzz {

/// A real ledger. Whatever is put on its timeline must be JSON.
struct Books final : Supervisor, Timeline, Capture {
  static void check(timeline::Span span) {
    require(nlohmann::json::accept(
        timeline::lines_of({std::move(span), {}, {}}, 1).insert(0, "[0") + "]"));
  }

  void add(const Owner& /*owner*/, timeline::Span span) override { check(std::move(span)); }
  void drop(std::uint64_t /*count*/) override {}
  void append(const std::string& /*file*/, Bytes bytes) override {
    kept.append(bytes.begin(), bytes.end());
  }
  Timeline* timeline() override { return this; }
  Capture* capture() override { return this; }
  void on_skipped_input(const accelstat::Target& /*target*/, const Error& /*error*/) override {}
  void on_warning(const accelstat::Target& /*target*/, const std::string& /*text*/) override {}

  ~Books() override { state.ledger.snapshot(); }

  std::string kept;
  DeviceState state{*this, Ledger{"device", IdSpace::device, {.limit = 200}}};
  DeviceSink sink{{"device", "fuzz"}, state};
};

}  // namespace accelstat::fuzz
