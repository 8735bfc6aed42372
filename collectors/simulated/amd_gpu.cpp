#include "collectors/simulated/amd_gpu.hpp"

#include <algorithm>

#include "collectors/amd/sqtt/decoder.hpp"
#include "collectors/amd/sqtt/report.hpp"
#include "collectors/amd/sqtt/trace_name.hpp"
#include "collectors/simulated/gpu_node.hpp"
#include "collectors/simulated/sqtt_trace.hpp"

namespace accelstat::simulated {
namespace {

/// Each process launches one traced kernel a round, whatever the poll interval.
constexpr Duration kRound = std::chrono::milliseconds{250};
constexpr std::uint64_t kMostRoundsPerRead = 240;
constexpr unsigned kShaderEngines = 2;

class AmdGpu final : public Collector {
 public:
  Result<void> start(Sink& sink) override {
    next_round_ = sink.now();
    return {};
  }

  Result<void> read(Sink& sink) override {
    // Read once, or a machine that is slower than the rounds would never catch up with the clock.
    const Time now = sink.now();
    next_round_ =
        std::max(next_round_, now - (kRound * static_cast<Duration::rep>(kMostRoundsPerRead)));
    for (; next_round_ <= now && sink.keep_going(); next_round_ += kRound) play_round(sink);
    return {};
  }

 private:
  void play_round(Sink& sink) {
    for (const std::uint64_t pid : GpuNode::kAmdPids) {
      const host::IdentityPtr who = sink.processes().find(pid);
      Owner owner = sink.processes().owner(who);
      owner.thread = owner.process;
      launch(sink, owner, pid == GpuNode::kAmdPids[0] ? 160 : 64, 120);
    }
  }

  void launch(Sink& sink, const Owner& owner, unsigned waves, unsigned instructions) {
    ++dispatches_;
    if (sink.timeline() != nullptr) {
      sink.timeline()->add(owner, {timeline::Kind::dispatch, "kernel", nanoseconds_of(next_round_),
                                   std::uint64_t{waves} * instructions * 1000});
    }
    for (unsigned engine = 0; engine < kShaderEngines; ++engine) {
      const auto bytes = generate_trace({9, waves, instructions, ++seed_}).bytes;
      if (sink.capture() != nullptr)
        sink.capture()->append(sqtt::trace_name_of(owner.process->id, engine, dispatches_), bytes);
      const auto trace = sqtt::decode(bytes);
      if (trace) {
        sqtt::report(sink, owner, *trace, engine == 0 ? trace->dispatches : 0);
      } else {
        sink.health().error(trace.error());
      }
    }
  }

  Time next_round_;
  std::uint64_t seed_ = 0;
  std::uint64_t dispatches_ = 0;
};

}  // namespace

std::unique_ptr<Collector> make_amd_tracer() { return std::make_unique<AmdGpu>(); }

}  // namespace accelstat::simulated
