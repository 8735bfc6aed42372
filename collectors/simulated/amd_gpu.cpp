#include "collectors/simulated/amd_gpu.hpp"

#include <algorithm>

#include "collectors/amd/sqtt/decoder.hpp"
#include "collectors/amd/sqtt/report.hpp"
#include "collectors/amd/sqtt/trace_name.hpp"
#include "collectors/simulated/sqtt_trace.hpp"

namespace accelstat::simulated {
namespace {

/// Each thread launches one traced kernel a round, whatever the poll interval.
constexpr Duration kRound = std::chrono::milliseconds{250};
constexpr std::uint64_t kMostRoundsPerRead = 240;
constexpr std::uint64_t kRoundsPerBatchStep = 80;
constexpr unsigned kShaderEngines = 2;

class AmdGpu final : public Collector {
 public:
  Result<void> start(Sink& sink) override {
    next_round_ = sink.now();
    return {};
  }

  Result<void> read(Sink& sink) override {
    next_round_ = std::max(next_round_,
                           sink.now() - (kRound * static_cast<Duration::rep>(kMostRoundsPerRead)));
    for (; next_round_ <= sink.now() && sink.keep_going(); next_round_ += kRound) play_round(sink);
    return {};
  }

 private:
  void play_round(Sink& sink) {
    const Task trainer{4211, "train.py"};
    launch(sink, {trainer, Task{4211, "train.py"}, &pod_}, 96, 120);
    launch(sink, {trainer, Task{4237, "pt_autograd_0"}, &pod_}, 160, 150);
    launch(sink, {Task{1873, "llm-server"}, Task{1902, "decode"}, &unit_}, 48, 60);

    // A batch job, each of whose steps is a new process.
    const std::uint64_t pid = 20'000 + (round_ / kRoundsPerBatchStep % 10'000);
    launch(sink, {Task{pid, "gmx"}, Task{pid, "gmx"}, &job_}, 64, 40);
    if (++round_ % kRoundsPerBatchStep == 0) sink.end({Task{pid}});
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
  std::uint64_t round_ = 0;
  std::uint64_t seed_ = 0;
  std::uint64_t dispatches_ = 0;
  Workload pod_{.pod_namespace = "research", .pod = "trainer-0", .container = "pytorch"};
  Workload unit_{.unit = "llm-server.service"};
  Workload job_{.slurm_job_id = "211"};
};

}  // namespace

Offer amd_gpu() {
  const DeviceInfo device{.id = "demo-amd-gpu",
                          .vendor = "amd",
                          .model = "Simulated gfx9 GPU",
                          .id_space = IdSpace::recorded,
                          .simulated = true};
  return {device, std::string{sqtt::kName}, [] { return std::make_unique<AmdGpu>(); }};
}

}  // namespace accelstat::simulated
