#include "common/timeline/writer.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "common/timeline/text.hpp"

namespace accelstat::timeline {
namespace {

namespace fs = std::filesystem;

/// SIGKILL can end a write() between two pages, and nowhere else.
constexpr std::uint64_t kPage = 4096;
constexpr std::size_t kMostNames = 16384;
constexpr std::uint64_t kEmptySize = kHeading.size() + kEnding.size();

enum class Occupant : std::uint8_t { none, old_timeline, live_timeline, other };

/// A write to a file that has just been emptied leaves zeros before it.
bool begins_right(int file) {
  char first = '[';
  return ::pread(file, &first, 1, 0) <= 0 || first != '\0';
}

/// As accelstat 0.1.0 left a file that was emptied while it wrote.
bool has_lost_its_start(int file, off_t size) {
  std::array<char, kEnding.size()> end{};
  return !begins_right(file) && ::pread(file, end.data(), end.size(), size - std::ssize(end)) > 0 &&
         std::string_view{end.data(), end.size()} == kEnding;
}

Occupant occupant_of(const fs::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return Occupant::none;
  if (!S_ISREG(status.st_mode)) return Occupant::other;
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return Occupant::other;
  std::array<char, kHeading.find("\"pid\"")> start{};
  // NOLINTNEXTLINE(*.BlockInCriticalSection): the queue holds no lock meanwhile
  const ssize_t size = ::read(file, start.data(), start.size());
  const bool is_live = ::flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  const bool is_ours = size == 0 || kHeading.starts_with({start.data(), start.size()}) ||
                       has_lost_its_start(file, status.st_size);
  ::close(file);
  if (is_live) return Occupant::live_timeline;
  return is_ours ? Occupant::old_timeline : Occupant::other;
}

}  // namespace

Writer::Writer(Options options) : options_(std::move(options)), size_(kEmptySize) {}

fs::path Writer::path_of(std::uint64_t age) const {
  if (age == 0) return options_.path;
  return with_number(options_.path, age);
}

bool Writer::refuse(const fs::path& path, std::string_view why) {
  trouble_ = std::string{path}.append(": ").append(why);
  return false;
}

bool Writer::refuse_for_errno(const fs::path& path) {
  return refuse(path, std::generic_category().message(errno));
}

bool Writer::open() {
  trouble_.clear();
  if (make_way() && create()) return true;
  // Its lock may be a moment behind its creation.
  const Occupant occupant = occupant_of(options_.path);
  const bool is_taken = occupant == Occupant::live_timeline || occupant == Occupant::old_timeline;
  if (options_.second_path.empty() || !is_taken) return false;
  options_.path = std::exchange(options_.second_path, {});
  trouble_.clear();
  return make_way() && create();
}

bool Writer::may_replace(std::uint64_t age) {
  const Occupant occupant = occupant_of(path_of(age));
  if (occupant == Occupant::live_timeline) {
    return refuse(path_of(age), "another program is writing it; choose another name");
  }
  return occupant != Occupant::other ||
         refuse(path_of(age), "is not a timeline, and is left alone; choose another name");
}

/// Makes each file one older, and so removes the oldest. It touches none but timelines.
bool Writer::make_way() {
  // Or a program that starts again and again would push out every file that has events.
  if (std::error_code absent; occupant_of(options_.path) == Occupant::old_timeline &&
                              fs::file_size(options_.path, absent) <= kEmptySize) {
    ::unlink(options_.path.c_str());
  }
  std::uint64_t count = 0;
  for (; count < options_.files && occupant_of(path_of(count)) != Occupant::none; ++count) {
    if (!may_replace(count)) return false;
  }
  if (count == options_.files) ::unlink(path_of(--count).c_str());
  for (; count > 0; --count) {
    if (::rename(path_of(count - 1).c_str(), path_of(count).c_str()) != 0) {
      return refuse_for_errno(path_of(count - 1));
    }
  }
  return true;
}

bool Writer::create() {
  const int file = ::open(options_.path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return refuse_for_errno(options_.path);
  ::flock(file, LOCK_EX);
  file_.take(file);
  size_ = 0;
  if (write(std::string{kHeading})) return true;
  // Or each try on a full disk would cost one of the older files.
  ::unlink(options_.path.c_str());
  file_.close();
  size_ = kEmptySize;
  return false;
}

/// All of it, or nothing. Perfetto needs a closing bracket and ignores what follows one, so the old
/// bracket goes only when the new one is there.
bool Writer::write(std::string text) {
  text += kEnding;
  const int file = file_.get();
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t count =
        ::pwrite(file, &text[done], text.size() - done, static_cast<off_t>(size_ + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      refuse_for_errno(options_.path);
      std::ignore = ::ftruncate(file, static_cast<off_t>(size_));
      return false;
    }
    done += static_cast<std::size_t>(count);
  }
  if (size_ > 0) std::ignore = ::pwrite(file, " ", 1, static_cast<off_t>(size_ - kEnding.size()));
  size_ += text.size();
  trouble_.clear();
  if (begins_right(file)) return true;
  std::ignore = ::ftruncate(file, 0);
  return refuse(options_.path, "was emptied during a write");
}

bool Writer::is_intact() {
  struct stat open{};
  struct stat named{};
  const int file = file_.get();
  return file >= 0 && ::fstat(file, &open) == 0 && ::lstat(options_.path.c_str(), &named) == 0 &&
         open.st_dev == named.st_dev && open.st_ino == named.st_ino &&
         static_cast<std::uint64_t>(open.st_size) == size_;
}

void Writer::append(std::string_view lines) {
  const std::uint64_t room = kPage - ((size_ + lines_.size()) % kPage);
  if (lines.size() > room) lines_.append(room, ' ');
  lines_ += lines;
}

void Writer::name_lanes(const Event& event) {
  if (names_.size() >= kMostNames) names_.clear();
  const auto is_news = [&](std::uint64_t thread, const std::string& name) {
    if (name.empty()) return false;
    return std::exchange(names_[{event.process.id, thread}], name) != name;
  };
  if (is_news(UINT64_MAX, event.process.name)) append(process_name_line(event));
  if (is_news(event.thread.id, event.thread.name)) append(thread_name_line(event));
}

void Writer::add(Event event) {
  waiting_.push_back(std::move(event));
  if (waiting_.size() >= options_.flush_every) flush();
}

void Writer::flush() {
  // An event, its names and their padding take less than this.
  constexpr std::uint64_t kMostBytes = (2 * kPage) + 2048;
  if (waiting_.empty()) return;
  if (!is_intact()) end_file();
  for (const Event& event : std::exchange(waiting_, {})) {
    if (size_ + lines_.size() + kMostBytes > options_.file_bytes) {
      write_lines();
      end_file();
    }
    name_lanes(event);
    append(lines_of(event, ++last_id_));
    ++events_in_lines_;
  }
  write_lines();
}

void Writer::write_lines() {
  if (events_in_lines_ == 0) return;
  // If the program has closed our descriptor meanwhile, the lines are padded for the wrong file.
  if (file_.get() < 0 && size_ == kEmptySize) open();
  const bool is_written = file_.get() >= 0 && write(std::move(lines_));
  (is_written ? tally_.written : tally_.dropped) += std::exchange(events_in_lines_, 0);
  lines_.clear();
  if (!is_written) names_.clear();
}

void Writer::end_file() {
  file_.close();
  size_ = kEmptySize;
  names_.clear();
}

void Writer::close() {
  flush();
  end_file();
}

}  // namespace accelstat::timeline
