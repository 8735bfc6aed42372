#include "daemon/ledger/ledger.hpp"

#include <algorithm>
#include <unordered_map>

namespace accelstat {
namespace {

constexpr std::string_view kUnattributed = "unattributed";
constexpr std::string_view kOverflow = "overflow";

LabelSet with_workload(LabelSet labels, const Workload& workload) {
  labels.add("namespace", workload.pod_namespace).add("pod", workload.pod);
  labels.add("container", workload.container).add("unit", workload.unit);
  labels.add("slurm_job_id", workload.slurm_job_id);
  return labels;
}

LabelSet with_process(LabelSet labels, const Task& process) {
  labels.add("process_id", std::to_string(process.id)).add("process_name", process.name);
  return labels;
}

LabelSet with_thread(LabelSet labels, const Task& thread) {
  labels.add("thread_id", std::to_string(thread.id)).add("thread_name", thread.name);
  return labels;
}

/// A process's own series is for the ranges that found no room, which is seldom any.
TotalsTable without_zeros(const TotalsTable& table) {
  auto labels = std::make_shared<std::vector<SharedLabels>>();
  TotalsTable kept{table.level, table.quantities, labels, {}};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.at(row, 0) == 0 && table.wraps_at(row, 0) == 0) continue;
    labels->push_back(table.labels->at(row));
    for (std::size_t column = 0; column < table.quantities.size(); ++column) {
      kept.values.push_back(table.at(row, column));
      kept.wraps.push_back(table.wraps_at(row, column));
    }
  }
  return kept;
}

LabelSet info_labels(const std::string& device, const Task& process, const Workload* workload) {
  LabelSet labels = with_process(LabelSet{}.add("device", device), process);
  if (workload == nullptr) return labels.add("unit", kUnattributed);
  return with_workload(labels, *workload)
      .add("pod_uid", workload->pod_uid)
      .add("container_id", workload->container_id);
}

}  // namespace

struct Ledger::Thread {
  Series* series;
  Time last_work;
};

struct Ledger::Process {
  Series* series = nullptr;
  Series* workload = nullptr;  ///< null for ranges, and for the unattributed process
  Tenant* tenant = nullptr;
  Time last_work{};
  std::unordered_map<std::uint64_t, Thread> threads{};
  /// Of ranges: by the thread's id plus 1, or 0 for none, and then the text of the channel and the
  /// tag.
  std::map<std::pair<std::uint64_t, std::string>, Thread> tags{};
};

/// The series of one meter, and the owners that are live.
struct Ledger::Book {
  std::string engine;
  std::vector<Quantity> quantities{};
  bool is_of_ranges = false;
  std::array<SeriesTable, kLevels.size()> tables{
      SeriesTable{Level::device}, SeriesTable{Level::workload}, SeriesTable{Level::process},
      SeriesTable{Level::thread}};
  Series* device = nullptr;
  std::unordered_map<std::uint64_t, Process> processes{};
  Process unattributed{};

  SeriesTable& table(Level level) { return tables.at(static_cast<std::size_t>(level)); }
};

Ledger::Ledger(std::string device, IdSpace id_space, const SeriesSettings& settings)
    : device_(std::move(device)), id_space_(id_space) {
  configure(settings);
}

Ledger::~Ledger() = default;

void Ledger::configure(const SeriesSettings& settings) {
  // Series of a level that is no longer published would otherwise hold their room for ever.
  for (const auto& book : books_) {
    if (settings.finest_level == settings_.finest_level) break;
    if (settings.finest_level < Level::thread) end_idle_threads(*book, Time::max());
    if (settings.finest_level < Level::process) end_idle(*book, Time::max());
  }
  settings_ = settings;
  budget_.set_limit(settings.limit);
}

void Ledger::advance(Time now) {
  now_ = now;
  for (const auto& book : books_) {
    if (id_space_ == IdSpace::recorded) end_idle(*book, now - settings_.linger);
    for (Series* series : book->table(Level::workload).all()) {
      if (series->warming_since && now - *series->warming_since >= settings_.warmup) {
        series->warming_since.reset();
      }
    }
  }
  end_idle_tenants();
}

Meter Ledger::meter(std::string_view engine, std::span<const Measure> measures) {
  const auto has = [](const Book& book, const Measure& measure) {
    return std::ranges::count(book.quantities, measure.quantity) > 0;
  };
  auto found = std::ranges::find_if(books_, [&](const auto& book) {
    return book->engine == engine &&
           std::ranges::any_of(measures, [&](const Measure& each) { return has(*book, each); });
  });
  if (found == books_.end()) {
    found = books_.insert(found, std::make_unique<Book>());
    (*found)->engine = engine;
    (*found)->device = &(*found)
                            ->table(Level::device)
                            .insert(LabelSet{}.add("device", device_).add("engine", engine));
  }
  for (const Measure& measure : measures) {
    if (!has(**found, measure)) add_quantity(**found, measure.quantity);
  }
  return static_cast<Meter>(found - books_.begin());
}

void Ledger::add_quantity(Book& book, Quantity quantity) {
  book.quantities.push_back(quantity);
  for (SeriesTable& table : book.tables) budget_.widen(table);
  for (const auto& [id, process] : book.processes) {
    if (process.tenant != nullptr)
      process.tenant->held += 1 + process.threads.size() + process.tags.size();
  }
}

void Ledger::add(Meter meter, const Owner& owner, const Work& work) {
  Book& book = *books_.at(static_cast<std::size_t>(meter));
  book.device->add(work);
  // While a thread is live so are its process and its workload, so one check vouches for all three.
  const SeriesHandle way = owner.handle != nullptr ? *owner.handle : SeriesHandle{};
  const std::span<Cell> threads = book.table(Level::thread).cells();
  if (book.device->wraps || way.life == 0 || way.thread >= threads.size() ||
      threads[way.thread].life != way.life) {
    add_by_search(book, owner, work);
    return;
  }
  // No part wraps before the device does.
  book.table(Level::workload).cells()[way.workload].totals += work;
  book.table(Level::process).cells()[way.process].totals += work;
  threads[way.thread].totals += work;
}

void Ledger::add_by_search(Book& book, const Owner& owner, const Work& work) {
  if (settings_.finest_level < Level::workload) return;

  Process* process = settings_.finest_level < Level::process ? nullptr : process_of(book, owner);
  if (process != nullptr && process->workload != nullptr) {
    process->workload->add(work);
  } else {
    Tenant* tenant = tenant_of(owner.workload);
    workload_series(book, tenant, owner.workload).add(work);
    if (tenant != nullptr && !tenant->series.empty()) tenant->last_loose_work = now_;
  }
  if (settings_.finest_level < Level::process) return;

  if (process == nullptr) {
    catch_all(book, Level::process, kOverflow).add(work);
    return;
  }
  process->series->add(work);
  process->last_work = now_;
  if (settings_.finest_level < Level::thread || !owner.thread) return;

  Thread* thread = thread_of(book, *process, *owner.thread);
  if (thread == nullptr) return;
  thread->series->add(work);
  thread->last_work = now_;
  // A handle does not mark the time, by which recorded owners end.
  if (owner.handle != nullptr && process->workload != nullptr && id_space_ != IdSpace::recorded) {
    *owner.handle = {thread->series->cell().life, process->workload->place, process->series->place,
                     thread->series->place};
  }
}

Meter Ledger::add_ranges(const Owner& owner, const Ranges& ranges) {
  static constexpr std::array kMeasures{Measure{Quantity::executions, Method::exact},
                                        Measure{Quantity::busy_seconds, Method::exact}};
  const Meter of_ranges = meter("", kMeasures);
  Book& book = *books_.at(static_cast<std::size_t>(of_ranges));
  book.is_of_ranges = true;
  Work work;
  work[Quantity::executions] = ranges.completed;
  work[Quantity::busy_seconds] = ranges.nanoseconds;
  book.device->add(work);
  if (settings_.finest_level < Level::process) return of_ranges;

  Process* process = process_of(book, owner);
  if (process == nullptr) {
    catch_all(book, Level::process, kOverflow).add(work);
    return of_ranges;
  }
  process->last_work = now_;
  const auto thread = settings_.finest_level == Level::thread ? owner.thread : std::nullopt;
  Thread* tag = tag_of(book, *process, thread, ranges);
  (tag != nullptr ? tag->series : process->series)->add(work);
  if (tag != nullptr) tag->last_work = now_;
  return of_ranges;
}

Ledger::Thread* Ledger::tag_of(Book& book, Process& process, const std::optional<Task>& thread,
                               const Ranges& ranges) {
  const auto with_tag = [&](LabelSet labels) {
    labels.add("channel", ranges.channel).add("tag", ranges.tag);
    return labels;
  };
  const std::pair key{thread ? thread->id + 1 : 0, with_tag({}).text()};
  if (const auto live = process.tags.find(key); live != process.tags.end()) return &live->second;
  const LabelSet& labels = *process.series->labels;
  Series* series = open(book, Level::thread, process.tenant,
                        with_tag(thread ? with_thread(labels, *thread) : labels));
  if (series == nullptr) return nullptr;
  return &process.tags.emplace(key, Thread{series, now_}).first->second;
}

Ledger::Tenant* Ledger::tenant_of(const Workload* workload) {
  if (workload == nullptr) return nullptr;
  const std::string key = with_workload({}, *workload).text();
  // A workload that calls itself by a catch-all's name must not open that series a second time.
  const bool nameless = key.empty() || key == LabelSet{}.add("unit", kUnattributed).text() ||
                        key == LabelSet{}.add("unit", kOverflow).text();
  return nameless ? nullptr : &tenants_[key];
}

Series& Ledger::workload_series(Book& book, Tenant* tenant, const Workload* workload) {
  if (tenant == nullptr) return catch_all(book, Level::workload, kUnattributed);
  if (const auto known = tenant->series.find(&book); known != tenant->series.end()) {
    return *known->second;
  }
  Series* series =
      open(book, Level::workload, nullptr, with_workload(*book.device->labels, *workload));
  if (series == nullptr) return catch_all(book, Level::workload, kOverflow);
  tenant->series.emplace(&book, series);
  return *series;
}

/// `unattributed` and `overflow` stand outside the limit and never end.
Series& Ledger::catch_all(Book& book, Level level, std::string_view value) {
  LabelSet labels = *book.device->labels;
  labels.add(level == Level::workload ? "unit" : "process_id", value);
  if (Series* series = book.table(level).find(labels)) return *series;
  return warm_up(book.table(level).insert(std::move(labels)));
}

Series* Ledger::open(Book& book, Level level, Tenant* tenant, LabelSet labels) {
  // A process also has its accelstat_process_info.
  const std::size_t cost = book.quantities.size() + (level == Level::process ? 1 : 0);
  const bool is_new = book.table(level).find(labels) == nullptr;
  const bool over_share = tenant != nullptr && tenant->held + cost > budget_.workload_share(level);
  Series* series = over_share ? nullptr : budget_.open(book.table(level), std::move(labels), cost);
  if (series == nullptr) {
    ++refusals_[level];
    return nullptr;
  }
  if (tenant != nullptr) tenant->held += series->cost;
  return is_new ? &warm_up(*series) : series;
}

/// increase() misses what a series is born with, so a new workload is first shown at 0.
Series& Ledger::warm_up(Series& series) const {
  if (series.table->level() == Level::workload && settings_.warmup > Duration{}) {
    series.warming_since = now_;
  }
  return series;
}

Ledger::Process* Ledger::process_of(Book& book, const Owner& owner) {
  if (!owner.process) {
    if (book.unattributed.series == nullptr) {
      book.unattributed.series = &catch_all(book, Level::process, kUnattributed);
    }
    return &book.unattributed;
  }
  const Task& task = *owner.process;
  if (const auto live = book.processes.find(task.id); live != book.processes.end()) {
    return &live->second;
  }

  Tenant* tenant = tenant_of(owner.workload);
  Series* series = open(book, Level::process, tenant, with_process(*book.device->labels, task));
  if (series == nullptr) return nullptr;
  const auto info = info_labels(device_, task, tenant != nullptr ? owner.workload : nullptr);
  series->info = std::make_unique<Series::Info>(
      Series::Info{std::make_shared<const LabelSet>(info), task.id, ++processes_opened_});
  process_info_.reset();
  if (tenant != nullptr) ++tenant->processes;
  Series* workload = book.is_of_ranges ? nullptr : &workload_series(book, tenant, owner.workload);
  const Process process{series, workload, tenant};
  return &book.processes.emplace(task.id, process).first->second;
}

Ledger::Thread* Ledger::thread_of(Book& book, Process& process, const Task& task) {
  if (const auto live = process.threads.find(task.id); live != process.threads.end()) {
    return &live->second;
  }
  Series* series =
      open(book, Level::thread, process.tenant, with_thread(*process.series->labels, task));
  if (series == nullptr) return nullptr;
  series->cell().life = ++threads_opened_;
  return &process.threads.emplace(task.id, Thread{series, now_}).first->second;
}

void Ledger::end(const Owner& owner) {
  for (const auto& book : books_) {
    const auto live =
        owner.process ? book->processes.find(owner.process->id) : book->processes.end();
    if (owner.process && live == book->processes.end()) continue;
    Process& process = owner.process ? live->second : book->unattributed;
    if (owner.thread) {
      const auto thread = process.threads.extract(owner.thread->id);
      if (thread) close(*thread.mapped().series, process.tenant);
      const std::uint64_t id = owner.thread->id + 1;
      for (auto tag = process.tags.lower_bound({id, ""});
           tag != process.tags.end() && tag->first.first == id; tag = process.tags.erase(tag)) {
        close(*tag->second.series, process.tenant);
      }
    } else if (owner.process) {
      close(process);
      book->processes.erase(live);
    }
  }
}

void Ledger::end_all(Meter meter) {
  end_idle(*books_.at(static_cast<std::size_t>(meter)), Time::max());
}

void Ledger::close(Series& series, Tenant* tenant) {
  series.cell().life = 0;
  if (tenant != nullptr) tenant->held -= series.cost;
  budget_.close(series, now_);
}

void Ledger::close(const Process& process) {
  // Threads first, so that none is ever left without its process's series.
  for (const auto& [id, thread] : process.threads) close(*thread.series, process.tenant);
  for (const auto& [key, tag] : process.tags) close(*tag.series, process.tenant);
  close(*process.series, process.tenant);
  if (process.tenant != nullptr) --process.tenant->processes;
}

/// Ends the threads that have done no work after `idle_since`.
void Ledger::end_idle_threads(Book& book, Time idle_since) {
  const auto end_in = [&](Process& process) {
    const auto ends = [&](const auto& entry) {
      const bool idle = entry.second.last_work <= idle_since;
      if (idle) this->close(*entry.second.series, process.tenant);
      return idle;
    };
    std::erase_if(process.threads, ends);
    std::erase_if(process.tags, ends);
  };
  end_in(book.unattributed);
  for (auto& [id, process] : book.processes) end_in(process);
}

/// The same for threads and processes.
void Ledger::end_idle(Book& book, Time idle_since) {
  end_idle_threads(book, idle_since);
  std::erase_if(book.processes, [&](const auto& entry) {
    const bool idle = entry.second.last_work <= idle_since;
    if (idle) close(entry.second);
    return idle;
  });
}

void Ledger::end_idle_tenants() {
  std::erase_if(tenants_, [&](const auto& entry) {
    const Tenant& tenant = entry.second;
    const bool working =
        tenant.last_loose_work && now_ - *tenant.last_loose_work < settings_.linger;
    if (tenant.processes > 0 || working) return false;
    for (const auto& [book, series] : tenant.series) budget_.close(*series, now_);
    return true;
  });
}

void Ledger::end_warmup() {
  for (const auto& book : books_) {
    for (Series* series : book->table(Level::workload).all()) series->warming_since.reset();
  }
}

Totals Ledger::snapshot() {
  budget_.sweep(now_, settings_.linger);
  Totals totals;
  for (const auto& book : books_) {
    if (book->is_of_ranges) totals.ranges = snapshot_ranges(*book);
    for (SeriesTable& table : book->tables) {
      if (book->is_of_ranges || table.level() > settings_.finest_level) break;
      totals.tables.push_back(table.snapshot(book->quantities));
    }
  }
  if (settings_.finest_level >= Level::process) {
    update_process_info();
    totals.process_info = process_info_;
  }
  totals.refusals = refusals_;
  return totals;
}

std::vector<TotalsTable> Ledger::snapshot_ranges(Book& book) const {
  const auto of = [&](Level level) { return book.table(level).snapshot(book.quantities); };
  if (settings_.finest_level < Level::process) return {of(Level::device)};
  return {of(Level::thread), without_zeros(of(Level::process))};
}

/// One entry for each id, that of its newest owner, so that queries can join on the id.
void Ledger::update_process_info() {
  std::vector<LabelList> basis;
  basis.reserve(books_.size());
  for (const auto& book : books_) basis.push_back(book->table(Level::process).labels());
  if (process_info_ && basis == process_info_basis_) return;

  std::map<std::uint64_t, const Series::Info*> newest;
  for (const auto& book : books_) {
    for (const Series* series : book->table(Level::process).all()) {
      if (!series->info) continue;
      const Series::Info*& info = newest[series->info->id];
      if (info == nullptr || info->serial < series->info->serial) info = series->info.get();
    }
  }
  auto labels = std::make_shared<std::vector<SharedLabels>>();
  for (const auto& [id, info] : newest) labels->push_back(info->labels);
  process_info_ = std::move(labels);
  process_info_basis_ = std::move(basis);
}

}  // namespace accelstat
