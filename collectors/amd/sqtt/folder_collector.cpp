#include "collectors/amd/sqtt/folder_collector.hpp"

#include <map>
#include <optional>

#include "collectors/amd/sqtt/file_memory.hpp"
#include "collectors/amd/sqtt/file_reporter.hpp"
#include "collectors/amd/sqtt/folder_watch.hpp"
#include "collectors/amd/sqtt/library_run.hpp"
#include "collectors/amd/sqtt/options.hpp"
#include "collectors/amd/sqtt/report.hpp"

namespace accelstat::sqtt {
namespace {

namespace fs = std::filesystem;
using Change = FolderWatch::Change;
using Verdict = FileMemory::Verdict;

/// The dates of files may be this far behind the clock, as the kernel stamps them once a tick.
constexpr std::int64_t kTickNs = 10'000'000;

std::int64_t date_ns() {
  return std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()}.count();
}

/// A file that is to be looked at.
struct Pending {
  void doubt(const FileStamp& stamp, Time now, std::optional<Error> own_fault) {
    doubted = stamp;
    doubted_since = now;
    fault = std::move(own_fault);
  }

  Time due;
  /// An event told of it, so it is new here even if its own dates are old.
  bool announced = false;
  /// Its writer has closed it, or has been waited for long enough.
  bool has_no_writer = false;
  /// It looked bad or unfinished in this state; the second look is believed.
  std::optional<FileStamp> doubted{};
  Time doubted_since{};
  /// Why it was bad, if that was its own fault. Decoding it again would only take as long again.
  std::optional<Error> fault{};
};

class FolderCollector final : public Collector, private FolderWatch::Listener {
 public:
  FolderCollector(fs::path root, fs::path library)
      : root_(std::move(root)), library_(std::move(library)) {}

  Result<void> start(Sink& sink) override {
    sink_ = &sink;
    if (was_stopped_) born_ns_ = date_ns();
    was_stopped_ = false;
    auto watch = FolderWatch::open(root_);
    if (!watch) {
      taking_baseline_ = false;  // what comes later is told apart by its date
      return Failure{watch.error()};
    }
    watch_ = *std::move(watch);
    // Nothing in a folder that is younger than we are can have been there at our start.
    const FileId root = watch_->root_id();
    if (std::exchange(last_root_, root) != root && root.born_ns >= born_ns_ - kTickNs)
      next_scan_finds_ = Change::arrived;
    next_scan_ = now();
    return {};
  }

  Result<void> read(Sink& sink) override {
    if (!watch_->is_current()) {
      if (auto started = start(sink); !started) return started;
    }
    declare(sink);
    if (!taking_baseline_ && !watch_->drain(*this)) {
      // The events that were dropped may include a writer's close, or a move, which is all that
      // shows an old file to be new here.
      for (auto& [path, pending] : pending_) {
        pending.due = std::min(pending.due, now() + kSettleTime);
      }
      scan(Change::arrived);
    }
    if (now() >= next_scan_) scan(std::exchange(next_scan_finds_, Change::listed));
    examine_due_files();
    return {};
  }

  Result<void> stop(Sink& sink, Stop why) override {
    if (watch_ && why != Stop::failure) {
      // The last chance for the files that were to get a second look.
      for (auto& [path, pending] : pending_) {
        if (pending.doubted) pending.due = now();
      }
      std::ignore = read(sink);
    }
    watch_.reset();
    if (why == Stop::request) {
      pending_.clear();
      taking_baseline_ = was_stopped_ = true;
    }
    return {};
  }

  bool configure(const OptionValues& values) override {
    library_ = values.get<Options>().decoder_library;
    return true;
  }

 private:
  [[nodiscard]] Time now() const { return sink_->now(); }
  bool keep_going() override { return sink_->keep_going(); }
  void on_error(const Error& error) override { sink_->health().error(error); }

  void on_file(const fs::path& path, Change change) override {
    if (!has_trace_extension(path)) return;
    if (change == Change::written || change == Change::closed) {
      note_write(path, change == Change::closed);
      return;
    }
    const auto stamp = stamp_of(path, Links::refuse);
    if (!stamp || memory_.is_unchanged(path, *stamp)) return;
    // The first scan of a large folder takes a while. A date in the future is another clock's.
    if (taking_baseline_ && (stamp->changed_ns <= born_ns_ || stamp->changed_ns > date_ns())) {
      add_to_baseline(path, *stamp);
    } else if (change == Change::listed) {
      pending_.try_emplace(path, Pending{now()});
    } else {
      // A link, a pipe and the like are created whole, and no close follows.
      const bool has_writer =
          change == Change::created && stamp->size == 0 && File::open(path, Links::refuse);
      pending_[path] = {now() + (has_writer ? kWriterTimeout : Duration{}), true, has_writer};
    }
  }

  void note_write(const fs::path& path, bool is_closed) {
    const auto known = pending_.find(path);
    // To set a file's date gives the same event as a write, and no close follows.
    const bool was_due = known != pending_.end() && known->second.due <= now();
    const bool waits = !is_closed && !was_due;
    pending_[path] = {now() + (waits ? kWriterTimeout : Duration{}), true, is_closed || waits};
  }

  void scan(Change change) {
    const Time began = now();
    if (watch_->scan(*this, change)) memory_.forget();
    taking_baseline_ = false;
    // A huge folder is scanned less often: scans take at most 0.5% of the time.
    next_scan_ = now() + std::max(kScanInterval, (now() - began) * 200);
  }

  void add_to_baseline(const fs::path& path, const FileStamp& stamp) {
    if (const auto file = File::open(path, Links::refuse)) {
      memory_.remember(*file, Verdict::baseline);
    } else {
      memory_.acknowledge(path, stamp, Verdict::baseline);
    }
    reporter_.skip(path);
  }

  void examine_due_files() {
    std::vector<fs::path> due;
    for (const auto& [path, pending] : pending_) {
      if (pending.due <= now()) due.push_back(path);
    }
    sort_by_dispatch(due);
    for (const fs::path& path : due) {
      if (!keep_going()) return;
      Pending& pending = pending_.at(path);
      if (examine(path, pending)) {
        pending_.erase(path);
      } else {
        pending.due = now() + kSettleTime;
      }
    }
  }

  /// Returns false if the file needs another look.
  bool examine(const fs::path& path, Pending& pending) {
    const auto stamp = stamp_of(path, Links::refuse);
    if (!stamp) return true;
    const auto file = File::open(path, Links::refuse);
    if (file && file->stamp() != *stamp) return false;

    std::uint64_t counted_bytes = 0;
    if (const auto known = file ? memory_.recall(*file) : std::nullopt) {
      if (has_nothing_new(*file, known->size, known->verdict)) return true;
      if (known->verdict == Verdict::counted) counted_bytes = known->size;
    }
    if (!pending.announced && stamp->changed_ns < born_ns_ - kTickNs) {
      sink_->health().warn(
          "traces that are older than the daemon have come into view, as after a mount, and are "
          "not counted; move traces into the folder to count them");
      add_to_baseline(path, *stamp);
      return true;
    }
    if (file && awaits_writer(*file, pending)) return false;

    const auto trace = decode_unless_refused(file, pending);
    const bool has_changed = stamp_of(path, Links::refuse).value_or(FileStamp{}) != *stamp;
    if (has_changed || !keep_going()) return false;
    const bool looks_whole = trace && trace->unfinished_waves == 0 && !ends_blank(*file);
    if (!looks_whole && pending.doubted != *stamp) {
      const bool is_own_fault = file && !trace && !may_pass(trace.error());
      pending.doubt(*stamp, now(), is_own_fault ? std::optional{trace.error()} : std::nullopt);
      return false;
    }
    if (!trace) {
      refuse(path, *stamp, trace.error());
      return true;
    }
    return count(*file, *trace, counted_bytes);
  }

  /// For a file that has been seen before, with this size and verdict. If so, it is noted again.
  bool has_nothing_new(const File& file, std::uint64_t size, Verdict verdict) {
    const bool is_in_the_making =
        size > file.stamp().size || (size == file.stamp().size && ends_blank(file));
    if (is_in_the_making && verdict != Verdict::refused) {
      memory_.acknowledge(file.path(), file.stamp(), verdict);
      return true;
    }
    if (size != file.stamp().size && verdict != Verdict::baseline) return false;
    memory_.remember(file, verdict);
    return true;
  }

  /// No event tells of the writer of a file that was found by a scan, or in a new subfolder.
  bool awaits_writer(const File& file, Pending& pending) const {
    const bool is_doubted = pending.doubted == file.stamp();
    if (is_doubted && now() - pending.doubted_since >= kWriterTimeout) return false;
    if ((pending.has_no_writer && !is_doubted) || !file.has_writer()) return false;
    if (!is_doubted) pending.doubt(file.stamp(), now(), std::nullopt);
    return true;
  }

  Result<Summary> decode_unless_refused(const Result<File>& file, const Pending& pending) {
    if (!file) return Failure{file.error()};
    if (pending.doubted == file->stamp() && pending.fault) return Failure{*pending.fault};
    return decode(*file, file->stamp().size);
  }

  void refuse(const fs::path& path, const FileStamp& stamp, const Error& error) {
    sink_->health().error(error);
    // If it is not the file's fault, the next scan tries again.
    if (!may_pass(error)) memory_.acknowledge(path, stamp, Verdict::refused);
  }

  /// Nothing tells a writer that is done from one that will open the file again. So a file that
  /// grows after it was counted adds what is new in it. Returns false if it needs another look.
  bool count(const File& file, const Summary& trace, std::uint64_t counted_bytes) {
    std::optional<Summary> reported;
    if (counted_bytes > 0) {
      const auto before = decode(file, counted_bytes);
      if (!before && may_pass(before.error())) return false;
      reported = before.value_or(trace);
    }
    reporter_.report(*sink_, file.path(), trace, reported);
    memory_.remember(file, Verdict::counted);
    return true;
  }

  Result<Summary> decode(const File& file, std::uint64_t size) {
    return decode_with(library_, file, size, [this](std::size_t) { return keep_going(); }, *sink_);
  }

  fs::path root_;
  fs::path library_;
  std::int64_t born_ns_ = date_ns();
  bool taking_baseline_ = true;
  bool was_stopped_ = false;
  Sink* sink_ = nullptr;  ///< from start() on

  std::optional<FolderWatch> watch_;
  FileId last_root_;
  Time next_scan_;
  Change next_scan_finds_ = Change::listed;
  std::map<fs::path, Pending> pending_;
  FileMemory memory_;
  FileReporter reporter_{Links::refuse};
};

}  // namespace

std::unique_ptr<Collector> make_folder_collector(fs::path root, fs::path decoder_library) {
  return std::make_unique<FolderCollector>(std::move(root), std::move(decoder_library));
}

}  // namespace accelstat::sqtt
