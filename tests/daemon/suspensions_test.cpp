#include "daemon/control/suspensions.hpp"

#include "tests/support/files.hpp"
#include "tests/support/must.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

TEST_CASE("suspensions: a timed pause outlasts a restart and ends on its date") {
  using control::Suspensions;
  const TempDir folder;
  const Target gpu{"gpu", "cuda"};
  const Suspensions::Date until{500'000h};
  REQUIRE(Suspensions{folder.path()}.pause({gpu}, until, false));

  Suspensions next{folder.path()};
  must(next.load());
  CHECK_FALSE(next.expire(until - 1ms));
  CHECK(next.states().at(gpu) == State::paused);
  CHECK(next.expire(until));
  CHECK(next.states().empty());
}

TEST_CASE("suspensions: a pause ends with its holder and a stop beneath it stays") {
  const TempDir folder;
  const Target gpu{"gpu", "cuda"};
  control::Suspensions suspensions{folder.path()};
  auto lease = suspensions.pause({gpu}, std::nullopt, true).value();
  must(suspensions.release({gpu}));
  must(suspensions.stop({gpu}));
  CHECK_FALSE(suspensions.expire({}));
  lease.lock = {};
  CHECK(suspensions.expire({}));
  CHECK(suspensions.states().at(gpu) == State::stopped);
}

TEST_CASE("suspensions: a file that nests without end is refused before it is parsed") {
  const TempDir folder;
  write_file(folder / "holds.json", std::string(8 << 20, '['));
  CHECK_THAT(control::Suspensions{folder.path()}.load().error().message, has("nested too deep"));
}

}  // namespace accelstat::test
