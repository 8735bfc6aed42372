#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <unordered_map>
#include <vector>

#include "collectors/amd/sqtt/kernel_trace.hpp"
#include "collectors/amd/sqtt/summary.hpp"
#include "collectors/amd/sqtt/trace_name.hpp"
#include "collectors/collector.hpp"
#include "common/base/file.hpp"

namespace accelstat::sqtt {

/// Whether the fault is not the file's own, as a lack of descriptors is not.
inline bool may_pass(const Error& error) {
  return error.reason == Reason::failed || error.reason == Reason::busy;
}

/// Reports decoded files under their process and thread, and each dispatch once however many
/// shader engines saw it.
class FileReporter {
 public:
  explicit FileReporter(Links links) : links_(links) {}

  /// `reported` is what an earlier call gave for this file, if it has grown since.
  void report(Sink& sink, const std::filesystem::path& path, const Summary& trace,
              const std::optional<Summary>& reported = std::nullopt);

  /// The file's dispatch is not to be counted, even if more of its files come.
  void skip(const std::filesystem::path& path);

 private:
  struct Dispatch {
    std::vector<std::uint64_t> engines;
    std::uint64_t executions = 0;
  };

  Dispatch& dispatch_of(const std::filesystem::path& path, const TraceName& name);
  std::optional<std::uint64_t> thread_of(Sink& sink, const TraceName& name);

  Links links_;
  /// By a hash of the folder and the name. Two generations bound the memory and keep the newest.
  std::unordered_map<std::size_t, Dispatch> recent_;
  std::unordered_map<std::size_t, Dispatch> older_;
  /// The kernel trace that was read last.
  FileStamp threads_stamp_;
  KernelTrace threads_;
};

}  // namespace accelstat::sqtt
