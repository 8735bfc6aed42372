#include "daemon/system/log.hpp"

#include <pthread.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "common/base/condition.hpp"
#include "common/base/text.hpp"

namespace accelstat::log {
namespace {

constexpr std::size_t kMostWaitingLines = 4096;

std::string render(LogFormat format, const Field& field) {
  if (format == LogFormat::json) {
    return fmt::format(",\"{}\":{}", field.name, in_quotes(field.value));
  }
  const bool plain = !field.value.empty() && std::ranges::all_of(field.value, [](char letter) {
    return letter > ' ' && letter <= '~' && letter != '"' && letter != '=' && letter != '\\';
  });
  return fmt::format(" {}={}", field.name,
                     plain ? std::string{field.value} : in_quotes(field.value));
}

struct Line {
  Line(LogFormat format, LogLevel level, std::string_view message, Fields fields)
      : format(format),
        text(render(format, {"level", kLogLevelNames.at(static_cast<std::size_t>(level))})) {
    text += render(format, {"msg", message});
    for (const Field& field : fields) text += render(format, field);
  }

  spdlog::log_clock::time_point time = spdlog::log_clock::now();
  LogFormat format;
  std::string text;
};

spdlog::logger make_logger(const std::string& pattern) {
  spdlog::logger logger{"", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  logger.set_pattern(pattern, spdlog::pattern_time_type::utc);
  return logger;
}

/// Writes lines on a thread of its own. spdlog's own queue cannot be waited for with a deadline.
class Writer {
 public:
  Writer() {
    std::thread{[this] { run(); }}.detach();
  }

  void add(Line line) {
    const std::lock_guard lock{mutex_};
    if (lines_.size() >= kMostWaitingLines) {
      ++dropped_;
      return;
    }
    lines_.push_back(std::move(line));
    changed_.notify_all();
  }

  bool flush(Time deadline) {
    std::unique_lock lock{mutex_};
    return changed_.wait_until(lock, deadline, [this] { return lines_.empty(); });
  }

  std::atomic<LogLevel> level = LogLevel::info;
  std::atomic<LogFormat> format = LogFormat::logfmt;

 private:
  [[noreturn]] void run() {
    ::pthread_setname_np(::pthread_self(), "log");
    spdlog::logger logfmt = make_logger("time=%Y-%m-%dT%H:%M:%S.%eZ%v");
    spdlog::logger json = make_logger(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ"%v})");
    for (std::unique_lock lock{mutex_};; changed_.notify_all()) {
      changed_.wait(lock, [this] { return !lines_.empty(); });
      const Line line = std::move(lines_.front());
      lock.unlock();
      (line.format == LogFormat::json ? json : logfmt)
          .log(line.time, {}, spdlog::level::info, line.text);
      lock.lock();
      lines_.pop_front();
      if (lines_.empty() && dropped_ > 0) {
        const std::string count = std::to_string(std::exchange(dropped_, 0));
        lines_.push_back(
            {format, LogLevel::warn, "the log was not read fast enough", {{"dropped", count}}});
      }
    }
  }

  std::mutex mutex_;
  Condition changed_;
  std::deque<Line> lines_;  ///< the first stays until it has been written
  std::size_t dropped_ = 0;
};

Writer& writer() {
  static Writer& instance = *new Writer;  // never destroyed, as its thread never ends
  return instance;
}

}  // namespace

void configure(LogLevel level, LogFormat format) {
  writer().level = level;
  writer().format = format;
}

bool flush(Time deadline) { return writer().flush(deadline); }

void write(LogLevel level, std::string_view message, Fields fields) {
  if (level >= writer().level) writer().add({writer().format, level, message, fields});
}

}  // namespace accelstat::log
