#include "collectors/amd/sqtt/report.hpp"

#include <array>

namespace accelstat::sqtt {
namespace {

// Only some dispatches are traced, and only on some shader engines.
constexpr std::array kMeasures{
    Measure{Quantity::cycles, Method::sampled},
    Measure{Quantity::instructions, Method::sampled},
    Measure{Quantity::executions, Method::sampled},
    Measure{Quantity::sampled_waves, Method::sampled},
    Measure{Quantity::waves, Method::sampled},
    Measure{Quantity::wave_cycles, Method::sampled},
};

Meter shader_meter(Sink& sink) { return sink.meter({kEngine, kMeasures}); }

}  // namespace

Meter sample_meter(Sink& sink) {
  std::vector<Measure> measures{kMeasures.begin(), kMeasures.end()};
  std::erase_if(measures, [](Measure each) { return each.quantity == Quantity::executions; });
  return sink.meter({kEngine, measures});
}

void report_details(Sink& sink, const Summary& trace) {
  for (std::size_t kind = 0; kind < kKindNames.size(); ++kind) {
    sink.record(kInstructionsByKind, {kKindNames.at(kind)},
                static_cast<double>(trace.instructions.values.at(kind)));
  }
  sink.health().loss("packet_lost", trace.lost_packets);
  sink.health().loss("unfinished_wave", trace.unfinished_waves);
  sink.health().loss("unstarted_wave", trace.unstarted_waves);
  if (trace.shader_hertz) sink.record(kTimerFrequency, {}, *trace.shader_hertz);
}

void declare(Sink& sink) {
  shader_meter(sink);
  report_details(sink, {});
}

Work work_in(const Summary& trace) {
  Work work;
  work[Quantity::cycles] = trace.cycles;
  work[Quantity::instructions] = trace.instructions.sum();
  work[Quantity::sampled_waves] = trace.sampled_waves;
  work[Quantity::waves] = trace.waves;
  work[Quantity::wave_cycles] = trace.wave_cycles;
  return work;
}

void report(Sink& sink, const Owner& owner, const Summary& trace, std::uint64_t executions) {
  Work work = work_in(trace);
  work[Quantity::executions] = executions;
  shader_meter(sink).add(owner, work);
  report_details(sink, trace);
}

Summary remainder(const Summary& start, Summary whole) {
  for (const auto count : kSummaryCounts) whole.*count = growth(start.*count, whole.*count);
  std::ranges::transform(start.instructions.values, whole.instructions.values,
                         whole.instructions.values.begin(), growth);
  return whole;
}

}  // namespace accelstat::sqtt
