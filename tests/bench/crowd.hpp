#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <stdexcept>
#include <vector>

namespace accelstat::bench {

/// Children, to fill the real /proc. Each runs `life(its number)`, which must end by itself.
class Crowd {
 public:
  Crowd(int count, int descriptors, const std::function<void(int)>& life) {
    for (int number = 0; number < count; ++number) {
      const pid_t pid = ::fork();
      if (pid < 0) throw std::runtime_error{"no room for so many processes; see ulimit -u"};
      if (pid == 0) live(descriptors, [&] { life(number); });
      pids_.push_back(pid);
    }
  }
  Crowd(const Crowd&) = delete;
  Crowd& operator=(const Crowd&) = delete;
  ~Crowd() {
    for (const pid_t pid : pids_) ::kill(pid, SIGKILL);
    for (const pid_t pid : pids_) ::waitpid(pid, nullptr, 0);
  }

  static void sleep(int /*number*/) { ::pause(); }
  [[nodiscard]] const std::vector<pid_t>& pids() const { return pids_; }

 private:
  [[noreturn]] static void live(int descriptors, const std::function<void()>& life) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::alarm(900);
    for (int descriptor = 3; descriptor < descriptors; ++descriptor) ::dup2(0, descriptor);
    life();
    ::_exit(0);
  }

  std::vector<pid_t> pids_;
};

}  // namespace accelstat::bench
