#pragma once

#include <chrono>
#include <filesystem>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "collectors/host/proc/helper_thread.hpp"
#include "collectors/host/proc/tasks.hpp"
#include "common/base/clock.hpp"

namespace accelstat::host {

template <class T>
bool is_ready(const std::future<T>& answer) {
  return answer.valid() && answer.wait_for(Duration{}) == std::future_status::ready;
}

/// One machine's /proc, for all devices. Any thread may call it.
///
/// A read below /proc/PID blocks for as long as that process is stuck in exec, and cannot be
/// interrupted. So such reads run on helper threads, one for each thread that calls. If one does
/// not return, that thread is left to it, and the process is not read again until it has.
class Proc {
 public:
  static constexpr Duration kTimeout = std::chrono::milliseconds{500};

  Proc(std::filesystem::path folder, std::filesystem::path rootfs);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const std::filesystem::path& rootfs() const { return rootfs_; }
  /// See shows_host_pids().
  [[nodiscard]] bool has_host_pids() const { return has_host_pids_; }

  /// Calls `reader(folder(), pid)`, which must own all that it uses, for each of `pids` in turn.
  /// Waking a helper costs as much as a read, so many at once are cheaper. It stops at a process
  /// that is stuck, and so may answer only the first few, but at least one. An answer is not ready
  /// if its call is still under way after kTimeout, and not valid if an earlier one is.
  template <class Reader>
  auto ask_each(std::span<const std::uint64_t> pids, const Reader& reader) {
    return ask_on(callers_helper(), pids, reader);
  }

  template <class Reader>
  auto ask(std::uint64_t pid, const Reader& reader) {
    return std::move(ask_each({&pid, 1}, reader).front());
  }

  /// The same, but with an empty value in place of an answer that does not come in time.
  template <class Reader>
  auto read(std::uint64_t pid, const Reader& reader) {
    auto answer = ask(pid, reader);
    return is_ready(answer) ? answer.get() : decltype(answer.get()){};
  }

  /// Whose a thread id from tracefs is; without its process, if that cannot be found. A busy thread
  /// keeps one identity.
  IdentityPtr find_thread(std::uint64_t tid, Time now);

 private:
  struct KnownThread {
    IdentityPtr who;
    Time looked_up;
    Time found;
  };

  /// Empty until it is needed, and again once it is stuck.
  using Helper = std::optional<HelperThread>;
  static Helper& callers_helper();

  template <class Reader, class Answer = std::invoke_result_t<Reader, const std::filesystem::path&,
                                                              std::uint64_t>>
  std::vector<std::future<Answer>> ask_on(Helper& helper, std::span<const std::uint64_t> pids,
                                          const Reader& reader) {
    std::vector<std::future<Answer>> answers;
    std::vector<HelperThread::Job> jobs;
    for (const std::uint64_t pid : pids) {
      std::packaged_task<Answer()> task{
          [reader, folder = folder_, pid] { return reader(folder, pid); }};
      answers.push_back(task.get_future());
      jobs.emplace_back(std::move(task));
    }
    answers.resize(run(helper, pids, std::move(jobs)));
    if (answers.empty()) answers.emplace_back();
    return answers;
  }

  /// One job for each pid. Returns how many were begun.
  std::size_t run(Helper& helper, std::span<const std::uint64_t> pids,
                  std::vector<HelperThread::Job> jobs);
  std::size_t count_before_stuck(std::span<const std::uint64_t> pids);
  KnownThread recall_thread(std::uint64_t tid, Time now);
  std::optional<Identity> look_up_thread(std::uint64_t tid, const IdentityPtr& before);

  std::filesystem::path folder_;
  std::filesystem::path rootfs_;
  bool has_host_pids_;

  std::mutex stuck_mutex_;
  std::map<std::uint64_t, std::weak_ptr<void>> stuck_;  ///< by pid: its helper's lifetime

  /// Several threads take turns to empty tracefs, so they share one helper.
  std::mutex tracefs_mutex_;
  Helper tracefs_helper_;

  std::mutex threads_mutex_;
  std::unordered_map<std::uint64_t, KnownThread> threads_;
  Time next_sweep_;
};

}  // namespace accelstat::host
