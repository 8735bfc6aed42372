#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "collectors/collector.hpp"

namespace accelstat::simulated {

/// Lets a simulated device work, and then the real collector do its part.
class Driven : public Collector {
 public:
  explicit Driven(std::unique_ptr<Collector> collector) : collector_(std::move(collector)) {}

  Result<void> start(Sink& sink) override { return collector_->start(sink); }

  Result<void> read(Sink& sink) override {
    work();
    return collector_->read(sink);
  }

  Result<void> restart(Sink& sink) override {
    work();
    return collector_->restart(sink);
  }

  Result<void> stop(Sink& sink, Stop why) override {
    work();
    return collector_->stop(sink, why);
  }

  bool configure(const OptionValues& values) override { return collector_->configure(values); }

 private:
  virtual void work() = 0;

  std::unique_ptr<Collector> collector_;
};

}  // namespace accelstat::simulated
