#include "daemon/ledger/series_budget.hpp"

#include <algorithm>

namespace accelstat {
namespace {

constexpr Duration kWorkloadLinger = std::chrono::hours{1};

}  // namespace

Series* SeriesBudget::open(SeriesTable& table, LabelSet labels, std::size_t cost) {
  Account& account = account_of(table.level());
  if (Series* series = table.find(labels)) {
    if (series->ended) {
      // It has its room already, unless that has been promised to another since the last sweep.
      if (!admits(std::min(table.level(), Level::process), series->cost)) return nullptr;
      account.ended.erase(*series->ended);
      account.live += series->cost;
      series->ended.reset();
    }
    return series;
  }
  if (!admits(table.level(), cost)) return nullptr;
  Series& series = table.insert(std::move(labels));
  series.cost = cost;
  account.held += cost;
  account.live += cost;
  return &series;
}

void SeriesBudget::close(Series& series, Time now) {
  Account& account = account_of(series.table->level());
  account.live -= series.cost;
  series.ended = account.ended.insert(account.ended.end(), &series);
  series.ended_at = now;
}

void SeriesBudget::drop(const Series& series) {
  Account& account = account_of(series.table->level());
  account.live -= series.cost;
  account.held -= series.cost;
  series.table->erase(series);
}

void SeriesBudget::widen(SeriesTable& table) {
  Account& account = account_of(table.level());
  for (Series* series : table.all()) {
    if (series->cost == 0) continue;
    ++series->cost;
    ++account.held;
    if (!series->ended) ++account.live;
  }
}

void SeriesBudget::sweep(Time now, Duration linger) {
  const auto expire_from = [now](Account& account, Duration stay) {
    while (!account.ended.empty() && now - account.ended.front()->ended_at >= stay) {
      drop_oldest(account);
    }
  };
  expire_from(tasks_, linger);
  expire_from(workloads_, std::max(linger, kWorkloadLinger));
  make_room();
}

std::size_t SeriesBudget::room_for(Level level) const {
  const std::size_t for_workloads = std::max(reserve(), workloads_.live);
  const std::size_t for_processes = level == Level::thread ? reserve() : 0;
  return limit_ - std::min(limit_, for_workloads + for_processes);
}

bool SeriesBudget::admits(Level level, std::size_t cost) const {
  if (level != Level::workload) return tasks_.live + cost <= room_for(level);
  return workloads_.live + cost <= std::max(reserve(), growth(tasks_.live, limit_));
}

void SeriesBudget::make_room() {
  while (tasks_.held + std::max(reserve(), workloads_.held) > limit_) {
    const bool workload_may_go = workloads_.held > reserve() && !workloads_.ended.empty();
    if (!workload_may_go && tasks_.ended.empty()) return;
    const bool workload_goes =
        workload_may_go && (tasks_.ended.empty() ||
                            workloads_.ended.front()->ended_at < tasks_.ended.front()->ended_at);
    drop_oldest(workload_goes ? workloads_ : tasks_);
  }
}

void SeriesBudget::drop_oldest(Account& account) {
  const Series& series = *account.ended.front();
  account.ended.pop_front();
  account.held -= series.cost;
  series.table->erase(series);
}

}  // namespace accelstat
