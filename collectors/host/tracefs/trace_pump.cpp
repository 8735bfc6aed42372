#include "collectors/host/tracefs/trace_pump.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <cerrno>

namespace accelstat::host {
namespace {

using namespace std::chrono_literals;

/// From an event until the buffers are read. Its thread must live this long to be named.
constexpr Duration kPumpRound = 25ms;

/// Returns whether one is readable.
bool wait_for(const std::vector<int>& descriptors, Duration longest) {
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  return ::poll(watched.data(), watched.size(), static_cast<int>(longest / 1ms)) > 0;
}

}  // namespace

Result<std::unique_ptr<TracePump>> TracePump::start(std::function<Watch()> read) {
  Descriptor stop_signal{::eventfd(0, EFD_CLOEXEC)};
  if (!stop_signal) return fail_errno(errno, "cannot make an eventfd");
  return std::unique_ptr<TracePump>{new TracePump{std::move(stop_signal), std::move(read)}};
}

TracePump::TracePump(Descriptor stop_signal, std::function<Watch()> read)
    : stop_signal_(std::move(stop_signal)),
      thread_([this, read = std::move(read)] { run(read); }) {}

TracePump::~TracePump() {
  ::eventfd_write(stop_signal_.get(), 1);
  thread_.join();
}

void TracePump::run(const std::function<Watch()>& read) const {
  ::pthread_setname_np(::pthread_self(), "tracefs");
  do {
    Watch watch = read();
    watch.descriptors.push_back(stop_signal_.get());
    if (!watch.holds_back) wait_for(watch.descriptors, kLongestRest);
  } while (!wait_for({stop_signal_.get()}, kPumpRound));
}

}  // namespace accelstat::host
