#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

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

}  // namespace accelstat
