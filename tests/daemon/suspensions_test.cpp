#include "daemon/control/suspensions.hpp"

#include "daemon/control/selection.hpp"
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

TEST_CASE("suspensions: the file of 0.1.0 opens") {
  const TempDir folder;
  write_file(
      folder / "holds.json",
      R"({"format":1,"pauses":[{"has_holder":false,"id":3,"targets":[{"collector":"oa","device":"b"}],)"
      R"("until_ms":60000}],"stops":[{"collector":"dpa","device":"a"}]})");
  control::Suspensions suspensions{folder.path()};
  must(suspensions.load());
  CHECK(suspensions.why({"a", "dpa"}, {}) == "stopped until accelstat start");
  CHECK(suspensions.why({"b", "oa"}, {}) == "paused for 1m0s more");
}

TEST_CASE("suspensions: a stopped device that has gone keeps its vendor and its UUID") {
  const TempDir folder;
  const Target gpu{"0000:2a:00.0", "cuda"};
  const Target other{"0000:c1:00.0", "kfd"};
  control::Suspensions first{folder.path()};
  first.learn({{gpu.device, {"nvidia", "GPU-5f3a-9c"}}});
  must(first.stop({gpu}));
  control::Suspensions next{folder.path()};
  must(next.load());
  next.learn({{other.device, {"amd"}}});

  const auto select = [&](const control::Request& request) {
    return control::select_targets(request, {gpu, other}, next.directory());
  };
  for (const char* name : {"00000000:2A:00.0", "2a:00.0", "GPU-5f3a-9c", "5F3A-9C"})
    CHECK(select({.devices = {name}}).value() == control::Targets{gpu});
  CHECK(select({.vendor = "NVIDIA"}).value() == control::Targets{gpu});
  CHECK_THAT(select({.vendor = "intel"}).error().message, has("there is: amd, nvidia"));
  CHECK_FALSE(select({.devices = {"c1:00.0"}, .vendor = "nvidia"}));
  CHECK_FALSE(select({.devices = {""}}));
}

TEST_CASE("suspensions: a file that nests without end is refused before it is parsed") {
  const TempDir folder;
  write_file(folder / "holds.json", std::string(8 << 20, '['));
  CHECK_THAT(control::Suspensions{folder.path()}.load().error().message, has("nested too deep"));
}

}  // namespace accelstat::test
