#include "collectors/ranges/ftrace_file.hpp"

#include <unordered_map>

#include "collectors/host/proc/processes.hpp"
#include "collectors/ranges/ftrace_line.hpp"
#include "collectors/ranges/report.hpp"
#include "common/base/lines.hpp"
#include "common/base/text.hpp"
#include "common/protocol/channels.hpp"

namespace accelstat::ranges {
namespace {

constexpr std::size_t kMostThreads = std::size_t{1} << 18U;

/// What tracefs, trace-cmd and atrace print above the events.
bool is_heading(std::string_view line) {
  line = trim(line);
  return line.empty() || line.starts_with('#') || line.starts_with("cpus=") ||
         line.starts_with("version = ") || line.starts_with("capturing trace") ||
         line == "TRACE:" || (line.starts_with("CPU ") && line.ends_with(" is empty"));
}

class TextPlayer {
 public:
  explicit TextPlayer(const std::function<Sink&()>& sink) : sink_(sink) {}

  /// The first pass: a series keeps the name that it is born with, and a later line may give that.
  void learn(std::string_view text) {
    const auto line = parse_ftrace_line(text);
    if (!line) {
      has_other_lines = has_other_lines || !is_heading(text);
      return;
    }
    has_events = true;
    const auto marker = line->marker ? parse_marker(*line->marker) : std::nullopt;
    has_markers = has_markers || marker;
    if (threads_.size() >= kMostThreads && !threads_.contains(line->thread)) return;
    Thread& thread = threads_[line->thread];
    if (thread.name.empty()) thread.name = line->thread_name;
    if (line->process != 0) thread.process = line->process;
    if (marker && thread.process == 0) thread.process = marker->pid;
  }

  void play(std::string_view text, std::size_t number) {
    if (const auto line = parse_ftrace_line(text)) {
      const auto marker = line->marker ? parse_marker(*line->marker) : std::nullopt;
      if (marker) pairing_.add(line->time_ns, who_is(line->thread), *marker);
    } else if (const auto lost = parse_loss_line(text)) {
      lost_events_ += *lost;
      pairing_.abandon_all();
    } else if (!is_heading(text) && bad_lines++ == 0) {
      first_bad_line = number;
    }
  }

  void finish() {
    pairing_.abandon_all();
    report_losses(sink_(), pairing_.take_losses(), lost_events_);
  }

  bool has_events = false;
  bool has_other_lines = false;
  bool has_markers = false;
  std::size_t bad_lines = 0;
  std::size_t first_bad_line = 0;

 private:
  struct Thread {
    std::string name;
    std::uint64_t process = 0;
    host::IdentityPtr who;
  };

  host::IdentityPtr who_is(std::uint64_t id) {
    const auto found = threads_.find(id);
    if (found == threads_.end())
      return std::make_shared<host::Identity>(host::Identity{.thread = host::HostTask{id}});
    Thread& thread = found->second;
    if (thread.who) return thread.who;
    host::Identity identity{.thread = host::HostTask{id, 0, thread.name}};
    if (thread.process != 0) {
      const auto leader = threads_.find(thread.process);
      identity.process = {thread.process, 0, leader != threads_.end() ? leader->second.name : ""};
    }
    thread.who = std::make_shared<host::Identity>(std::move(identity));
    return thread.who;
  }

  void count(const Paired& range) const {
    Sink& sink = sink_();
    Owner owner = host::owner_of(*range.who);
    if (sink.timeline() != nullptr) sink.timeline()->add(owner, range.span());
    if (range.kind == timeline::Kind::marker) return;
    if (range.kind == timeline::Kind::async_range) owner.thread.reset();
    report(sink, owner, kChannelNames.at(range.channel), range.tag, {1, range.nanoseconds});
  }

  const std::function<Sink&()>& sink_;
  std::unordered_map<std::uint64_t, Thread> threads_;
  Pairing pairing_{[this](const Paired& range) { count(range); }};
  std::uint64_t lost_events_ = 0;
};

}  // namespace

bool is_ftrace_text(Bytes start) {
  std::string_view text{start.data(), start.size()};
  text = without_mark(text);
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.starts_with("# tracer:") || parse_ftrace_line(line)) return true;
    if (!is_heading(line) && !parse_loss_line(line)) break;
  }
  return false;
}

Result<void> replay(const File& file, const std::function<Sink&()>& sink,
                    const File::Progress& progress) {
  TextPlayer player{sink};
  auto read = for_each_line(file, File::to_the_end, [&](const Line& line) {
    player.learn(line.text);
    return Result<void>{};
  });
  if (!read) return read;
  if (player.has_other_lines && !player.has_events) {
    return fail(Reason::absent,
                "{}: no line has the form NAME-TID [CPU] SECONDS: EVENT: TEXT; save the output of "
                "trace-cmd report, or tracefs's file trace without the option latency-format",
                file.path().native());
  }
  if (!player.has_markers) {
    return fail(Reason::absent,
                "{}: holds no atrace marker; GPU jobs are read from trace-cmd's .dat files",
                file.path().native());
  }
  read = for_each_line(file, progress, [&](const Line& line) {
    player.play(line.text, line.number);
    return Result<void>{};
  });
  player.finish();
  if (!read || player.bad_lines == 0) return read;
  return fail(Reason::corrupt,
              "{}:{}: expected NAME-TID [CPU] SECONDS: EVENT: TEXT; lines skipped: {}",
              file.path().native(), player.first_bad_line, player.bad_lines);
}

}  // namespace accelstat::ranges
