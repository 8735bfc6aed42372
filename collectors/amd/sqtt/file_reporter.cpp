#include "collectors/amd/sqtt/file_reporter.hpp"

#include <algorithm>
#include <limits>

#include "collectors/amd/sqtt/report.hpp"

namespace accelstat::sqtt {
namespace {

constexpr std::size_t kDispatchesRemembered = 16'384;

/// A file may hold several dispatches (--att-consecutive-kernels), or have lost its mark.
std::uint64_t dispatches_in(const Summary& trace) {
  return trace.dispatches == 0 && trace.waves > 0 ? 1 : trace.dispatches;
}

}  // namespace

void FileReporter::report(Sink& sink, const std::filesystem::path& path, const Summary& trace,
                          const std::optional<Summary>& reported) {
  const TraceName name = parse_trace_name(path);
  Dispatch& dispatch = dispatch_of(path, name);
  if (reported) {
    // It may have had another name then.
    dispatch.executions = std::max(dispatch.executions, dispatches_in(*reported));
  } else {
    // The same engine again: a later run has reused the names.
    if (std::ranges::count(dispatch.engines, name.engine) > 0) dispatch = {};
    dispatch.engines.push_back(name.engine);
  }
  const std::uint64_t executions = growth(dispatch.executions, dispatches_in(trace));
  dispatch.executions += executions;

  Owner owner;
  if (name.pid) owner.process = Task{*name.pid};
  // The name gives only one of several dispatches, and the others may have had other threads.
  if (trace.dispatches <= 1) {
    if (const auto thread = thread_of(sink, name)) owner.thread = Task{*thread};
  }
  sqtt::report(sink, owner, reported ? remainder(*reported, trace) : trace, executions);
  if (executions == 0 || sink.timeline() == nullptr) return;
  // A trace has no time of day; its kernel trace has.
  if (const auto timing = owner.thread ? threads_.timing_of(*name.dispatch_id) : std::nullopt) {
    sink.timeline()->add(
        owner, {timeline::Kind::dispatch, "kernel", timing->start_ns, timing->nanoseconds});
  } else {
    sink.timeline()->drop(executions);
  }
}

void FileReporter::skip(const std::filesystem::path& path) {
  const TraceName name = parse_trace_name(path);
  Dispatch& dispatch = dispatch_of(path, name);
  dispatch.engines.push_back(name.engine);
  dispatch.executions = std::numeric_limits<std::uint64_t>::max();
}

FileReporter::Dispatch& FileReporter::dispatch_of(const std::filesystem::path& path,
                                                  const TraceName& name) {
  if (recent_.size() >= kDispatchesRemembered) older_ = std::exchange(recent_, {});
  // The folder goes by its id, since it may be renamed between two files.
  const FileId folder = stamp_of(path.parent_path(), Links::follow).value_or(FileStamp{}).id;
  const std::size_t key = std::hash<std::string>{}(
      fmt::format("{} {} {} {}", folder.device, folder.inode, folder.born_ns, name.dispatch));
  recent_.insert(older_.extract(key));
  return recent_[key];
}

std::optional<std::uint64_t> FileReporter::thread_of(Sink& sink, const TraceName& name) {
  if (!name.dispatch_id) return std::nullopt;
  const auto stamp = stamp_of(name.kernel_trace, links_);
  if (!stamp) return std::nullopt;
  if (*stamp != threads_stamp_) {
    auto threads = File::open(name.kernel_trace, links_).and_then([&](const File& file) {
      return KernelTrace::read(
          file, [&](std::size_t) { return sink.keep_going(); }, sink.timeline() != nullptr);
    });
    if (!threads) {
      sink.health().error(
          {threads.error().reason,
           threads.error().message + "; its traces are counted without their threads"});
    }
    threads_stamp_ = threads || !may_pass(threads.error()) ? *stamp : FileStamp{};
    threads_ = std::move(threads).value_or(KernelTrace{});
  }
  return threads_.thread_of(*name.dispatch_id);
}

}  // namespace accelstat::sqtt
