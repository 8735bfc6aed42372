#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>
#include <tuple>

namespace accelstat {

struct BlockedSignals {
  sigset_t signals;
  sigset_t mask_before;
};

/// For this thread, and those that it starts from now on.
inline BlockedSignals block_signals(std::initializer_list<int> numbers) {
  BlockedSignals blocked{};
  sigemptyset(&blocked.signals);
  for (const int number : numbers) sigaddset(&blocked.signals, number);
  ::pthread_sigmask(SIG_BLOCK, &blocked.signals, &blocked.mask_before);
  return blocked;
}

inline void unblock_signal(int number) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, number);
  ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

/// From now on a closed pipe, or a file at its size limit, is an error and not the program's end.
inline void survive_failed_writes() {
  for (const int number : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(number, SIG_IGN);
}

}  // namespace accelstat
