#include "probes/ranges/tracer.hpp"

#include <unistd.h>

#include "common/base/quiet_thread.hpp"
#include "common/timeline/range_arguments.hpp"
#include "probes/ranges/figures.hpp"

namespace accelstat::ranges {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRound = 100ms;
constexpr Duration kLongestFlush = 2s;

/// With the pid in place of %p, and from the root, since the program may change its folder.
timeline::Options file_options(timeline::Options options, std::uint64_t pid) {
  std::string path = options.path.empty() ? "ranges-%p.json" : options.path.native();
  for (std::size_t mark = path.find("%p"); mark != std::string::npos; mark = path.find("%p")) {
    path.replace(mark, 2, std::to_string(pid));
  }
  std::error_code no_working_folder;
  options.path = std::filesystem::current_path(no_working_folder) / path;
  const std::filesystem::path name = options.path.stem().concat("-").concat(std::to_string(pid));
  options.second_path = (options.path.parent_path() / name) += options.path.extension();
  return options;
}

}  // namespace

Tracer::Tracer(Settings settings)
    : settings_(std::move(settings)),
      outbox_(settings_.has(Backend::file)
                  ? std::min<std::size_t>(settings_.timeline.flush_every, 4096)
                  : 4096),
      tools_(settings_),
      process_{static_cast<std::uint64_t>(::getpid()), program_invocation_short_name} {
  if (settings_.has(Backend::socket)) daemon_.emplace();
  if (settings_.has(Backend::file)) {
    file_.emplace(std::make_unique<timeline::Writer>(file_options(settings_.timeline, process_.id)),
                  [](const std::string& trouble) { report_error(trouble); });
  }
}

ThreadRanges& Tracer::add_thread() {
  const std::lock_guard lock{mutex_};
  if (!is_running_) {
    // At once, so that the daemon sees the process even if it is over in a moment.
    if (daemon_) daemon_->catch_up();
    outbox_.wants_records = file_ || (daemon_ && daemon_->wants_records());
    if (file_) file_->resume();
    probes::start_quiet_thread("accelstat", [this] { run(); }).detach();
    is_running_ = true;
  }
  return new_threads_.emplace_back(settings_, outbox_, tools_);
}

void Tracer::begin_async(const Call& call, timeline::Track thread, std::uint64_t id) {
  Async range{{timeline::Kind::async_range, call, std::move(thread)}, id, 0};
  add_figures(settings_, call.channel, Moment::begin, range.record.figures);
  const AsyncKey key{id, call.channel, range.record.tag};
  // The tools are told under the lock, so that they see a begin before its end.
  const std::lock_guard lock{async_mutex_};
  if (async_.contains(key)) return;
  range.nvtx_range = tools_.start_async(call, id);
  range.record.start_ns = probes::nanoseconds_now();
  if (const auto oldest = async_.add(key, std::move(range))) give_up(*oldest);
}

void Tracer::end_async(const Call& call, std::uint64_t id) {
  std::unique_lock lock{async_mutex_};
  auto range = async_.take({id, call.channel, std::string{kept_of(call.tag)}});
  if (!range) {
    outbox_.drop(wire::Drop::unmatched_end);
    return;
  }
  range->record.nanoseconds = probes::nanoseconds_now() - range->record.start_ns;
  tools_.end_async(call, id, range->nvtx_range);
  lock.unlock();
  add_figures(settings_, call.channel, Moment::end, range->record.figures);
  outbox_.count(0, std::move(range->record));
}

/// The tools see it end, or they would take the end of a later one of that id for its own.
void Tracer::give_up(const Async& range) {
  const Record& record = range.record;
  tools_.end_async({record.channel, record.level, record.tag.c_str(), nullptr, nullptr, nullptr},
                   range.id, range.nvtx_range);
  outbox_.drop(wire::Drop::unfinished);
}

void Tracer::give_up_filtered() {
  cuda_.give_up_filtered();
  const std::lock_guard lock{async_mutex_};
  for (const Async& range :
       async_.take_if([](const Async& each) { return each.record.is_filtered_out(); })) {
    give_up(range);
  }
}

void Tracer::await_round(Time deadline) {
  std::unique_lock lock{mutex_};
  if (!is_running_) {
    round(true);  // for what a slow daemon had yet to take
    return;
  }
  const std::uint64_t ours = ++flushes_asked_;
  outbox_.wake();
  flushed_.wait_until(lock, deadline, [&] { return flushes_done_ >= ours; });
}

void Tracer::flush() {
  const Time deadline = Clock::now() + kLongestFlush;
  await_round(deadline);
  if (file_) file_->flush(deadline);
}

void Tracer::close() {
  const Time deadline = Clock::now() + kLongestFlush;
  cuda_.count_open();
  if (const std::lock_guard lock{async_mutex_}; async_.size() > 0) {
    outbox_.drop(wire::Drop::unfinished, async_.size());
    async_.clear();
  }
  await_round(deadline);
  if (!file_) return;
  const bool is_written = file_->close(deadline);
  if (const std::uint64_t dropped = file_->tally().dropped; dropped > 0) {
    report_error(std::to_string(dropped).append(" events were dropped from the file of ranges"));
  }
  if (!is_written)
    report_error("the disk is too slow, so the file of ranges lacks its last events");
}

void Tracer::leave_to_parent() {
  tools_.leave_to_parent();
  if (daemon_) daemon_->leave_to_parent();
  if (file_) file_->leave_to_parent();
}

void Tracer::run() {
  do {
    outbox_.wait(kRound);
    std::unique_lock lock{mutex_};
    const std::uint64_t asked = flushes_asked_;
    const bool is_flush = asked > flushes_done_;
    threads_.splice(threads_.end(), new_threads_);
    lock.unlock();
    round(is_flush);
    lock.lock();
    flushes_done_ = asked;
    flushed_.notify_all();
  } while (!rest_if_idle());
}

bool Tracer::rest_if_idle() {
  if (!threads_.empty() || awaits_gpu_) return false;
  // A thread that ended during the last round may have left something behind its harvest.
  round(false);
  if (awaits_gpu_ || (file_ && !file_->flush(Clock::now() + kRound))) return false;
  const std::lock_guard lock{mutex_};
  if (!new_threads_.empty() || flushes_asked_ > flushes_done_) return false;
  if (file_) file_->pause();
  is_running_ = false;
  return true;
}

void Tracer::round(bool is_flush) try {
  const Time gpus_deadline = Clock::now() + 1s;
  awaits_gpu_ = cuda_.collect();
  while (awaits_gpu_ && is_flush && Clock::now() < gpus_deadline) {
    std::this_thread::sleep_for(1ms);
    awaits_gpu_ = cuda_.collect();
  }

  Harvest harvest = outbox_.take();
  threads_.remove_if([&](ThreadRanges& thread) { return !thread.harvest(harvest.sums); });
  const std::uint64_t deadline = probes::milliseconds_now() + (is_flush ? 700 : 50);
  if (daemon_) daemon_->report(harvest, deadline);
  if (daemon_ && is_flush) daemon_->report_drops(deadline);
  outbox_.wants_records = file_ || (daemon_ && daemon_->wants_records());
  if (!file_) return;
  file_->drop(harvest.drops[wire::Drop::timeline]);
  write(std::move(harvest.records));
} catch (const std::bad_alloc&) {
  outbox_.drop(wire::Drop::no_room);  // the program goes on, with a round the less
}

void Tracer::write(std::vector<Record> records) {
  for (Record& record : records) {
    timeline::Span span{record.kind, std::move(record.tag), record.start_ns, record.nanoseconds,
                        arguments_of({record.channel, record.level, record.payload, record.function,
                                      record.device})};
    std::ranges::move(record.figures, std::back_inserter(span.arguments));
    file_->add({std::move(span), process_, std::move(record.thread)});
  }
}

}  // namespace accelstat::ranges
