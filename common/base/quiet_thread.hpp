#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

namespace accelstat::probes {

/// Starts a thread that takes none of the program's signals.
template <class Body>
std::thread start_quiet_thread(const char* name, Body body) {
  struct Blocked {
    Blocked() {
      sigset_t all;
      sigfillset(&all);
      ::pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~Blocked() { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  };
  const Blocked blocked;
  return std::thread{[name, body = std::move(body)] {
    ::pthread_setname_np(::pthread_self(), name);
    body();
  }};
}

}  // namespace accelstat::probes
