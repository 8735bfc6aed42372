#include "collectors/feeds/proc/tasks.hpp"

#include <unistd.h>

#include <thread>

#include "tests/support/eventually.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

TEST_CASE("tasks: this process and thread as the real /proc shows them") {
  if (lacks(emulator().empty(), "a real /proc/self/stat; qemu-user makes one up")) return;
  std::optional<feeds::Identity> found;
  std::uint64_t tid = 0;
  std::thread{[&] {
    ::pthread_setname_np(::pthread_self(), "a) S (\n");
    tid = static_cast<std::uint64_t>(::gettid());
    found = feeds::identify_thread("/proc", tid);
  }}.join();
  REQUIRE(found);
  CHECK(found->process == feeds::find_process("/proc", ::getpid()));
  CHECK(found->process->born > 0);
  CHECK(found->thread->id == tid);
  CHECK(found->thread->name == "a) S (\n");
  CHECK(eventually([&] { return !feeds::find_thread("/proc", ::getpid(), tid); }));
}

}  // namespace accelstat::test
