#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "collectors/host/proc/tasks.hpp"
#include "common/base/clock.hpp"

namespace accelstat::drm {

using host::IdentityPtr;

/// Who is active on one GPU. `jobs` and `fdinfo` write it, and they and `oa` read it, all on the
/// device's thread.
class JobHistory {
 public:
  /// Who had work on the render and compute engines during some time.
  struct Verdict {
    enum class Kind : std::uint8_t {
      nobody,
      alone,    ///< one thread, or one process
      shared,   ///< several, or someone unknown
      unknown,  ///< events are missing
    };

    Kind kind = Kind::nobody;
    IdentityPtr who{};  ///< if alone
  };

  // From jobs.

  /// Forgets the open jobs: events up to `time` may be missing.
  void lose_track(Time time);
  /// A job on the render or a compute engine. Calls come in order of time.
  void open(std::uint64_t job, const IdentityPtr& who, Time time);
  void close(std::uint64_t job, Time time);
  /// All that happened up to `time` has been told. Absent while jobs is not running.
  void set_known_until(std::optional<Time> time);
  /// On any engine.
  void note_submission(std::uint64_t pid, Time now) { submissions_[pid] = now; }

  // From fdinfo.

  /// Time on the render and compute engines.
  void add_busy(const IdentityPtr& process, std::uint64_t busy_ns);

  // Questions.

  [[nodiscard]] std::set<std::uint64_t> submitters_since(Time since) const;
  [[nodiscard]] bool has_submitted(std::uint64_t pid, Time since) const {
    const auto last = submissions_.find(pid);
    return last != submissions_.end() && last->second >= since;
  }
  [[nodiscard]] std::optional<Time> known_until() const { return known_until_; }
  [[nodiscard]] Verdict who_ran(Time from, Time to) const;
  /// The processes that fdinfo has, since the last call, seen busy for longer than they had jobs
  /// open. They do work that jobs does not see.
  std::set<std::uint64_t> take_untraced_processes();

  /// For oa, without which nobody needs the history.
  void keep_history(bool keep);
  void forget_before(Time time);

 private:
  struct Change {
    Time time;
    Verdict verdict;
  };

  struct User {
    IdentityPtr who;
    std::size_t open_jobs = 0;
    Time credited_until;
  };

  void record(Time time);
  void credit(User& user, Time time);

  std::unordered_map<std::uint64_t, IdentityPtr> jobs_;
  std::map<const host::Identity*, User> users_;  ///< of jobs_
  std::map<std::uint64_t, Time> submissions_;    ///< the last, by pid

  std::optional<Time> known_until_;
  Time blind_until_;

  bool keeps_history_ = false;
  std::deque<Change> changes_;
  /// By pid: time with a job open, less busy time.
  std::map<std::uint64_t, Duration> credits_;
};

}  // namespace accelstat::drm
