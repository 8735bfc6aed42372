#include "daemon/cli/child.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/base/signals.hpp"
#include "daemon/cli/console.hpp"

namespace accelstat::cli {
namespace {

Result<pid_t> spawn(std::vector<std::string>& words, const sigset_t& mask) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &mask);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, words.at(0).c_str(), nullptr, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) return fail_errno(error, "cannot run " + words.front());
  return child;
}

}  // namespace

int run_child(std::vector<std::string> words) {
  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // if our parent ignores it, there is no status
  const auto [signals, before] = block_signals({SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM});

  const auto child = spawn(words, before);
  int status = 0;
  while (child && ::waitpid(*child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int number = ::sigwaitinfo(&signals, &info);
    // What comes from the terminal has reached the child too.
    if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL) ::kill(*child, number);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);

  if (child) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  report_error(child.error(), Exit::failed);
  return child.error().reason == Reason::absent ? 127 : 126;
}

}  // namespace accelstat::cli
