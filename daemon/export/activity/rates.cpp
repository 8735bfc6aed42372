#include "daemon/export/activity/rates.hpp"

#include <algorithm>
#include <unordered_map>

namespace accelstat::activity {
namespace {

/// A figure that is counted, and the quantity that estimates it.
struct FigureSource {
  const char* figure;
  Quantity counted;
  Quantity estimated;
  const char* kind = "";  ///< the value of that label
};
constexpr std::array kSources{
    FigureSource{"busy", Quantity::busy_seconds, Quantity::estimated_busy_seconds},
    FigureSource{"cycles", Quantity::cycles, Quantity::estimated_cycles},
    FigureSource{"instructions", Quantity::instructions, Quantity::estimated_instructions},
    FigureSource{"executions", Quantity::executions, Quantity::executions},
    FigureSource{"usage", Quantity::usage_seconds, Quantity::usage_seconds},
    FigureSource{"cores", Quantity::estimated_core_seconds, Quantity::estimated_core_seconds,
                 "any"},
    FigureSource{"tensor", Quantity::estimated_core_seconds, Quantity::estimated_core_seconds,
                 "tensor"}};

/// The growth of an engine's, a process's or a thread's series.
struct Growth {
  std::map<std::pair<Quantity, std::string>, std::uint64_t> work;  ///< by quantity and kind
  std::map<std::pair<std::string, std::string>, Growth> parts;     ///< by id or partition, and name
};

Growth& node_at(Growth& root, Level level, const LabelSet& labels) {
  Growth& engine = root.parts[{labels.value("partition"), labels.value("engine")}];
  if (level == Level::device) return engine;
  Growth& process = engine.parts[{labels.value("process_id"), labels.value("process_name")}];
  if (level == Level::process) return process;
  return process.parts[{labels.value("thread_id"), labels.value("thread_name")}];
}

Work work_at(const Table& table, std::size_t row, Work work = {}) {
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    work[table.columns[column].quantity] = table.at(row, column);
  }
  return work;
}

bool has_rates(const Table& table) {
  return table.level != Level::workload && table.breakdown == nullptr &&
         !table.scope->value("engine").empty() &&
         table.columns.front().metric->type == Metric::Type::counter;
}

/// By labels.
using Rows = std::unordered_map<std::string_view, Work>;

std::map<Level, Rows> rows_of(const Totals& totals) {
  std::map<Level, Rows> levels;
  for (const Table& table : totals.tables) {
    if (!has_rates(table)) continue;
    Rows& rows = levels[table.level];
    for (std::size_t row = 0; row < table.rows(); ++row) {
      Work& work = rows[table.labels_at(row).text()];
      work = work_at(table, row, work);
    }
  }
  return levels;
}

/// A series that is new has grown from zero.
void add_growth(Growth& root, const Rows& earlier, const Table& table) {
  const std::string kind = table.scope->value("kind");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto old = earlier.find(table.labels_at(row).text());
    Work work = work_at(table, row);
    if (old != earlier.end())
      std::ranges::transform(old->second.values, work.values, work.values.begin(), growth);
    if (work.sum() == 0 && table.level != Level::device) continue;
    Growth& node = node_at(root, table.level, table.labels_at(row));
    for (const Column& column : table.columns)
      node.work[{column.quantity, kind}] += work[column.quantity];
  }
}

/// Turns the nodes of one engine into usages.
class EngineReader {
 public:
  EngineReader(const DeviceSnapshot& device, std::string engine, const Growth& whole,
               double seconds)
      : device_(device),
        engine_(std::move(engine)),
        has_owned_estimates_(has_owned_estimates(whole)),
        seconds_(seconds) {}

  [[nodiscard]] Engine read(const Growth& engine, Bounds bounds) const {
    Engine usage{{{.name = engine_, .figures = figures_of(engine, true)}}};
    // A probe's counts are only those of the workloads that have one.
    for (auto& [name, figure] : usage.figures) figure.is_exact = figure.is_exact && !has_probes();
    fill_parts(usage, engine, bounds.processes);
    for (Process& process : usage.parts) {
      fill_parts(process, engine.parts.at({process.id, process.name}),
                 bounds.threads / usage.parts.size());
    }
    return usage;
  }

 private:
  /// Without busy times to share them by, all estimated cycles are unattributed. Beside counted
  /// cycles that have owners, they would show the same work twice.
  static bool has_owned_estimates(const Growth& engine) {
    return std::ranges::any_of(engine.parts, [](const auto& process) {
      return process.first.first != kUnattributed &&
             process.second.work.contains({Quantity::estimated_cycles, ""});
    });
  }

  [[nodiscard]] bool has_probes() const { return engine_ == "shader" || engine_ == "cuda"; }

  template <class Part>
  void fill_parts(UsageOf<Part>& whole, const Growth& node, std::size_t most) const {
    for (const auto& [task, part] : node.parts) {
      if (auto figures = figures_of(part, false); !figures.empty())
        whole.parts.push_back(Part{Usage{task.first, task.second, "", std::move(figures)}});
    }
    std::ranges::sort(whole.parts,
                      [](const Usage& one, const Usage& other) { return is_busier(one, other); });
    whole.more = growth(most, whole.parts.size());
    whole.parts.resize(whole.parts.size() - whole.more);
  }

  /// No work is 0 only if something was counting.
  [[nodiscard]] std::optional<Figure> rate_of(const Growth& node, Quantity quantity,
                                              const char* kind) const {
    const auto work = node.work.find({quantity, kind});
    for (const CollectorStatus& collector : device_.collectors) {
      const auto method = collector.methods.find({engine_, quantity});
      if (work == node.work.end() || method == collector.methods.end()) continue;
      if (work->second == 0 && collector.state != State::running) continue;
      const auto unit = static_cast<double>(info_of(quantity).scale());
      return Figure{static_cast<double>(work->second) / unit / seconds_,
                    method->second == Method::exact};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::map<std::string, Figure> figures_of(const Growth& node, bool is_engine) const {
    std::map<std::string, Figure> figures;
    for (const FigureSource& source : kSources) {
      auto counted = rate_of(node, source.counted, source.kind);
      const bool is_busy = source.counted == Quantity::busy_seconds;
      if (counted && (is_busy || source.counted == Quantity::executions))
        counted->is_self_reported =
            has_probes() && counted->is_exact && device_.info.id_space == IdSpace::host;
      const bool has_estimate =
          source.estimated != source.counted && (is_busy || has_owned_estimates_);
      const auto estimated =
          has_estimate ? rate_of(node, source.estimated, source.kind) : std::nullopt;
      // Counted cycles and instructions are of a part of the work, and their estimates of all.
      const bool prefers_estimate = !is_busy || (is_engine && has_probes());
      const auto& chosen = estimated && (prefers_estimate || !counted) ? estimated : counted;
      if (chosen) figures[source.figure] = *chosen;
    }
    const auto cycles = figures.find("cycles");
    const auto instructions = figures.find("instructions");
    if (cycles != figures.end() && instructions != figures.end() && cycles->second.value > 0) {
      figures["ipc"] = {instructions->second.value / cycles->second.value,
                        cycles->second.is_exact && instructions->second.is_exact};
    }
    return figures;
  }

  const DeviceSnapshot& device_;
  std::string engine_;
  bool has_owned_estimates_;
  double seconds_;
};

void name_workloads(std::vector<Engine>& engines, const Totals& totals) {
  std::multimap<std::string, Usage*> processes;
  for (Engine& engine : engines) {
    for (Usage& process : engine.parts) processes.emplace(process.id, &process);
  }
  for (const SharedLabels& info : *totals.process_info) {
    for (auto [each, end] = processes.equal_range(info->value("process_id")); each != end; ++each) {
      if (each->second->name == info->value("process_name"))
        each->second->workload = workload_in(*info);
    }
  }
}

}  // namespace

std::string workload_in(const LabelSet& labels) {
  if (const std::string pod = labels.value("pod"); !pod.empty()) {
    const std::string space = labels.value("namespace");
    return space.empty() ? pod : space + "/" + pod;
  }
  if (const std::string job = labels.value("slurm_job_id"); !job.empty()) return "job " + job;
  const std::string unit = labels.value("unit");
  return unit == kUnattributed ? "" : unit;
}

bool is_busier(const Usage& one, const Usage& other, const std::string& figure) {
  if (one.value(figure) != other.value(figure)) return one.value(figure) > other.value(figure);
  for (const FigureSource& source : kSources) {
    const double difference = one.value(source.figure) - other.value(source.figure);
    if (difference != 0) return difference > 0;
  }
  return std::tie(one.id, one.name) < std::tie(other.id, other.name);
}

std::vector<Engine> rates_between(const DeviceSnapshot& before, const DeviceSnapshot& after,
                                  Bounds bounds) {
  Growth root;
  const auto earlier = rows_of(before.totals);
  for (const Table& table : after.totals.tables) {
    // A level that a reload has just brought back has its whole past.
    if (!has_rates(table) || !earlier.contains(table.level)) continue;
    add_growth(root, earlier.at(table.level), table);
  }
  std::vector<Engine> engines;
  engines.reserve(root.parts.size());
  const double seconds = seconds_of(after.polled_at - before.polled_at);
  for (const auto& [name, engine] : root.parts) {
    engines.push_back(EngineReader{after, name.second, engine, seconds}.read(engine, bounds));
    engines.back().partition = name.first;
  }
  name_workloads(engines, after.totals);
  return engines;
}

}  // namespace accelstat::activity
