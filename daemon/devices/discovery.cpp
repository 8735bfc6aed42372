#include "daemon/devices/discovery.hpp"

#include <algorithm>
#include "collectors/host/probe_server/probe_hub.hpp"
#include "daemon/devices/guarded.hpp"
#include "daemon/system/chart.hpp"
#include "daemon/system/log.hpp"
#include "daemon/system/runtime_directory.hpp"

namespace accelstat {

Host host_of(const Settings& settings) {
  return {.procfs = settings.procfs,
          .sysfs = settings.sysfs,
          .rootfs = settings.rootfs,
          .probes = std::make_shared<host::ProbeHub>(),
          .scratch = runtime_directory(settings)};
}

Discovery::Discovery(Sources sources, Host host, std::function<void()> on_change)
    : host_(std::move(host)), on_change_(std::move(on_change)) {
  for (const Source* source : sources) threads_.emplace_back().source = source;
}

void Discovery::configure(const Settings& settings) {
  interval_ = settings.options.get<General>().scan_interval();
  {
    const std::lock_guard lock{mutex_};
    options_ = settings.options;
  }
  for (ScanThread& thread : threads_) {
    thread.is_wanted = thread.source->is_scanned(settings.options);
    if (thread.worker) {
      thread.worker->wake();
    } else if (thread.is_wanted) {
      thread.worker.emplace(fmt::format("find-{}", thread.source->name),
                            [this, &thread](Worker& worker) { run(thread, worker); });
    }
  }
}

void Discovery::set_suspended(const std::set<std::string, std::less<>>& collectors) {
  for (ScanThread& thread : threads_)
    thread.is_suspended = collectors.contains(thread.source->name);
}

void Discovery::run(ScanThread& thread, Worker& worker) {
  std::unique_ptr<Scanner> scanner;
  std::optional<Inventory> last;
  for (; !worker.is_stopping(); worker.sleep_until(Clock::now() + interval_.load())) {
    if (!thread.is_wanted) continue;
    Inventory inventory = last.value_or(Inventory{});
    const auto scanned = guarded([&] {
      if (!scanner) scanner = thread.source->scanner(host_);
      scanner->configure(options());
      inventory = scanner->scan(Clock::now(), thread.is_suspended);
      return Result<void>{};
    });
    if (!scanned) inventory.notes = {{scanned.error().message, true}};
    for (Note& note : inventory.notes) note.text = chart::with_remedy(note.text, note.remedy);
    if (last && inventory.found == last->found && inventory.notes == last->notes) continue;
    last = inventory;
    publish(thread, inventory);
    on_change_();
  }
}

OptionValues Discovery::options() const {
  const std::lock_guard lock{mutex_};
  return options_;
}

void Discovery::publish(ScanThread& thread, const Inventory& inventory) {
  const std::lock_guard lock{mutex_};
  const std::vector<Note> known = distinct_notes();
  thread.latest = inventory;
  for (const Note& note : inventory.notes) {
    if (std::ranges::count(known, note) > 0) continue;
    log::write(note.is_warning ? LogLevel::warn : LogLevel::info, note.text,
               {{"collector", thread.source->name}});
  }
}

bool Discovery::has_looked() const {
  const std::lock_guard lock{mutex_};
  return std::ranges::all_of(threads_,
                             [](const ScanThread& each) { return !each.is_wanted || each.latest; });
}

std::vector<Offer> Discovery::offers(const Settings& settings) const {
  std::vector<Offer> offers;
  const auto append = [&](std::vector<Offer> more) {
    std::ranges::move(more, std::back_inserter(offers));
  };
  for (const ScanThread& thread : threads_) {
    if (thread.source->offers != nullptr) append(thread.source->offers(host_, settings.options));
  }
  const std::lock_guard lock{mutex_};
  for (const ScanThread& thread : threads_) {
    if (thread.is_wanted && thread.latest) append(thread.latest->offers(settings.options));
  }
  for (const ScanThread& thread : threads_) {
    if (thread.is_wanted && thread.latest && thread.latest->add_ons)
      append(thread.latest->add_ons(offers));
  }
  return offers;
}

std::vector<Note> Discovery::notes() const {
  const std::lock_guard lock{mutex_};
  return distinct_notes();
}

std::vector<Note> Discovery::distinct_notes() const {
  std::vector<Note> notes;
  for (const ScanThread& thread : threads_) {
    if (!thread.is_wanted || !thread.latest) continue;
    for (const Note& note : thread.latest->notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  return notes;
}

void Discovery::request_stop() {
  for (ScanThread& thread : threads_) {
    if (thread.worker) thread.worker->request_stop();
  }
}

bool Discovery::wait_until(Time deadline) {
  return std::ranges::all_of(threads_, [&](ScanThread& each) {
    return !each.worker || each.worker->wait_until(deadline);
  });
}

}  // namespace accelstat
