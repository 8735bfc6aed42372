#include "probes/ranges/tools.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "common/protocol/channels.hpp"
#include "probes/ranges/nvtx.hpp"

namespace accelstat::ranges {
namespace {

std::string title_of(const Call& call) {
  std::string title = "[";
  title.append(kChannelNames.at(call.channel)).append("] ").append(kept_of(call.tag));
  // In a trace's text, it would begin a line of its own.
  std::ranges::replace(title, '\n', ' ');
  return title;
}

std::string async_title_of(const Call& call, std::uint64_t id) {
  std::string title = title_of(call);
  // Perfetto takes the first bar for the name's end.
  std::ranges::replace(title, '|', '/');
  return title.append("|").append(std::to_string(static_cast<std::int64_t>(id)));
}

}  // namespace

Tools::Tools(const Settings& settings)
    : has_ftrace_(settings.has(Backend::ftrace)),
      has_nvtx_(settings.has(Backend::nvtx) && !settings.nvtx_library.empty()),
      marker_path_(settings.ftrace_path.empty() ? "/sys/kernel/tracing/trace_marker"
                                                : settings.ftrace_path),
      // A leading zero tells the daemon that it hears of these by its socket too.
      pid_(std::string{settings.has(Backend::socket) ? "|0" : "|"}.append(
          std::to_string(::getpid()))) {}

/// The daemon's instance comes and goes with the daemon, so this tries again each second.
int Tools::marker(bool has_failed) {
  const std::lock_guard lock{mutex_};
  const int open = marker_.get();
  if ((open >= 0 && !has_failed) || Clock::now() < next_try_) return open;
  next_try_ = Clock::now() + std::chrono::seconds{1};
  const int file = ::open(marker_path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK);
  if (file < 0 && !has_warned_) {
    has_warned_ = true;
    report_error(std::string{marker_path_}
                     .append(": ")
                     .append(std::generic_category().message(errno))
                     .append("; ranges reach ftrace once this user can write it"));
  }
  if (file >= 0 && open >= 0) {
    // Another thread may be about to write, so the number must stay ours throughout.
    ::dup3(file, open, O_CLOEXEC);
    ::close(file);
    marker_ = {};
    marker_.take(open);
  } else if (file >= 0) {
    marker_.take(file);
  }
  return marker_.get();
}

void Tools::write_marker(char type, std::string_view rest) {
  if (!has_ftrace_) return;
  std::string text = type + pid_;
  if (!rest.empty()) text.append("|").append(rest);
  text += '\n';
  const int file = marker(false);
  if (file >= 0 && ::write(file, text.data(), text.size()) < 0) marker(true);
}

void Tools::mark(const Call& call) {
  const std::string title = title_of(call);
  write_marker('I', title);
  if (has_nvtx_) nvtx::mark(title.c_str());
}

void Tools::push(const Call& call) {
  const std::string title = title_of(call);
  write_marker('B', title);
  if (has_nvtx_) nvtx::push(title.c_str());
}

void Tools::pop() {
  if (has_nvtx_) nvtx::pop();
  write_marker('E', "");
}

std::uint64_t Tools::start_async(const Call& call, std::uint64_t id) {
  if (has_ftrace_) write_marker('S', async_title_of(call, id));
  return start_nvtx(call);
}

void Tools::end_async(const Call& call, std::uint64_t id, std::uint64_t nvtx_range) {
  end_nvtx(nvtx_range);
  if (has_ftrace_) write_marker('F', async_title_of(call, id));
}

std::uint64_t Tools::start_nvtx(const Call& call) const {
  return has_nvtx_ ? nvtx::start(title_of(call).c_str()) : 0;
}

void Tools::end_nvtx(std::uint64_t nvtx_range) const {
  if (has_nvtx_) nvtx::end(nvtx_range);
}

}  // namespace accelstat::ranges
