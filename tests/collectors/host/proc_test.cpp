#include "collectors/host/proc/proc.hpp"

#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

TEST_CASE("proc: a stuck process ends a batch, and is not read again until it answers") {
  const TempDir folder;
  host::Proc proc{folder.path(), folder.path()};
  std::promise<void> unstick;
  const auto reader = [until = unstick.get_future().share()](const fs::path&, std::uint64_t pid) {
    if (pid == 2) until.wait();
    return pid * 10;
  };
  const std::array<std::uint64_t, 3> pids{1, 2, 3};

  auto answers = proc.ask_each(pids, reader);
  REQUIRE(answers.size() == 2);
  CHECK(answers[0].get() == 10);
  CHECK_FALSE(host::is_ready(answers[1]));
  CHECK(proc.ask_each(pids, reader).size() == 1);
  CHECK_FALSE(proc.ask(2, reader).valid());
  CHECK(proc.read(3, reader) == 30);

  unstick.set_value();
  CHECK(answers[1].get() == 20);
  CHECK(eventually([&] { return proc.ask_each(pids, reader).size() == 3; }));
}

}  // namespace accelstat::test
