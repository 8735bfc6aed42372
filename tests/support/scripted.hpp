#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "collectors/collector.hpp"

namespace accelstat::test {

inline constexpr std::array kCycles{Measure{Quantity::cycles, Method::exact}};

inline Work cycles(std::uint64_t amount) {
  Work work;
  work[Quantity::cycles] = amount;
  return work;
}

/// A collector that does what the test says. Unless told otherwise, each read gives one cycle.
struct Script {
  std::function<Result<void>()> start = [] { return Result<void>{}; };
  std::function<Result<void>(Sink&)> read = [](Sink& sink) {
    sink.meter({"engine", kCycles}).add({Task{1}}, cycles(1));
    return Result<void>{};
  };
  std::function<Result<void>(Stop)> stop = [](Stop) { return Result<void>{}; };
  std::atomic<int> made = 0;
  std::atomic<int> starts = 0;
  std::atomic<int> stops = 0;

  Offer offer(const std::string& device, const std::string& collector = "scripted",
              const std::string& key = "") {
    struct Scripted final : Collector {
      explicit Scripted(Script& script) : script(script) { ++script.made; }
      Result<void> start(Sink& /*sink*/) override {
        ++script.starts;
        return script.start();
      }
      Result<void> read(Sink& sink) override { return script.read(sink); }
      Result<void> stop(Sink& /*sink*/, Stop why) override {
        ++script.stops;
        return script.stop(why);
      }
      Script& script;
    };
    return {{device}, collector, [this] { return std::make_unique<Scripted>(*this); }, key};
  }
};

}  // namespace accelstat::test
