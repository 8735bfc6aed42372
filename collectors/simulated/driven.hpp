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

  /// What the device did while nothing counted must not land in the first poll.
  Result<void> start(Sink& sink) override {
    work();
    return collector_->start(sink);
  }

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

/// Has `work` called before each call to the collector. Each collector gets a copy of it.
inline void drive(Offer& offer, std::function<void()> work) {
  class Working final : public Driven {
   public:
    Working(std::unique_ptr<Collector> collector, std::function<void()> work)
        : Driven(std::move(collector)), work_(std::move(work)) {}

   private:
    void work() override { work_(); }

    std::function<void()> work_;
  };
  offer.make = [make = offer.make, work = std::move(work)] {
    return std::make_unique<Working>(make(), work);
  };
}

}  // namespace accelstat::simulated
