#include "collectors/host/proc/tasks.hpp"

#include <unistd.h>

#include <thread>

#include "tests/support/eventually.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

TEST_CASE("tasks: this process and thread as the real /proc shows them") {
  if (lacks(emulator().empty(), "a real /proc/self/stat; qemu-user makes one up")) return;
  std::optional<host::Identity> found;
  std::uint64_t tid = 0;
  std::thread{[&] {
    ::pthread_setname_np(::pthread_self(), "a) S (\n");
    tid = static_cast<std::uint64_t>(::gettid());
    found = host::identify_thread("/proc", tid);
  }}.join();
  REQUIRE(found);
  CHECK(found->process == host::find_process("/proc", ::getpid()));
  CHECK(found->process->born > 0);
  CHECK(found->thread->id == tid);
  CHECK(found->thread->name == "a) S (\n");
  CHECK(eventually([&] { return !host::find_thread("/proc", ::getpid(), tid); }));
}

}  // namespace accelstat::test
