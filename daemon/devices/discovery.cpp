#include "daemon/devices/discovery.hpp"

#include <algorithm>

#include "daemon/devices/guarded.hpp"
#include "daemon/system/chart.hpp"
#include "daemon/system/log.hpp"

namespace accelstat {
namespace {

using namespace std::chrono_literals;

void log_new_notes(std::string_view collector, const std::vector<Note>& before,
                   const std::vector<Note>& now) {
  for (const Note& note : now) {
    if (std::ranges::count(before, note) > 0) continue;
    log::write(note.is_warning ? LogLevel::warn : LogLevel::info, note.text,
               {{"collector", collector}});
  }
}

}  // namespace

Discovery::Discovery(const std::vector<Surveyor>& surveyors, std::function<void()> on_change)
    : on_change_(std::move(on_change)) {
  for (const Surveyor& surveyor : surveyors) scouts_.emplace_back().surveyor = surveyor;
}

void Discovery::configure(const Settings& settings) {
  interval_ =
      std::clamp<Duration>(std::min<Duration>(settings.poll_interval, 1min) * 10, 500ms, 1min);
  for (Scout& scout : scouts_) {
    scout.wanted = scout.surveyor.is_wanted(settings);
    if (scout.worker) {
      scout.worker->wake();
    } else if (scout.wanted) {
      scout.worker.emplace(fmt::format("find-{}", scout.surveyor.name),
                           [this, &scout](Worker& worker) { run(scout, worker); });
    }
  }
}

void Discovery::set_held(const std::set<std::string, std::less<>>& collectors) {
  for (const Scout& scout : scouts_) {
    if (scout.surveyor.is_held) *scout.surveyor.is_held = collectors.contains(scout.surveyor.name);
  }
}

void Discovery::run(Scout& scout, Worker& worker) {
  Survey last;
  for (; !worker.is_stopping(); worker.sleep_until(Clock::now() + interval_.load())) {
    if (!scout.wanted) continue;
    Survey survey = last;
    const auto looked = guarded([&] {
      survey = scout.surveyor.look();
      return Result<void>{};
    });
    if (!looked) survey.notes = {{looked.error().message, true}};
    for (Note& note : survey.notes) note.text = chart::with_remedy(note.text);
    if (!survey.offers) survey.offers = [](const Settings&) { return std::vector<Offer>{}; };
    if (last.offers && survey.found == last.found && survey.notes == last.notes) continue;
    log_new_notes(scout.surveyor.name, last.notes, survey.notes);
    last = survey;
    {
      const std::lock_guard lock{mutex_};
      scout.latest = survey;
    }
    on_change_();
  }
}

bool Discovery::has_looked() const {
  const std::lock_guard lock{mutex_};
  return std::ranges::all_of(scouts_,
                             [](const Scout& scout) { return !scout.wanted || scout.latest; });
}

std::vector<Offer> Discovery::offers(const Settings& settings) const {
  std::vector<Offer> offers = configured_offers(settings);
  const std::lock_guard lock{mutex_};
  for (const Scout& scout : scouts_) {
    if (!scout.wanted || !scout.latest) continue;
    for (Offer& offer : scout.latest->offers(settings)) offers.push_back(std::move(offer));
  }
  return offers;
}

std::vector<Note> Discovery::notes() const {
  std::vector<Note> notes;
  const std::lock_guard lock{mutex_};
  for (const Scout& scout : scouts_) {
    if (scout.wanted && scout.latest) {
      std::ranges::copy(scout.latest->notes, std::back_inserter(notes));
    }
  }
  return notes;
}

void Discovery::request_stop() {
  for (Scout& scout : scouts_) {
    if (scout.worker) scout.worker->request_stop();
  }
}

bool Discovery::wait_until(Time deadline) {
  return std::ranges::all_of(
      scouts_, [&](Scout& scout) { return !scout.worker || scout.worker->wait_until(deadline); });
}

}  // namespace accelstat
