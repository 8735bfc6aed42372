#include "tests/support/timeline.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "common/timeline/queue.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using timeline::Writer;

timeline::Event event_numbered(std::uint64_t number, timeline::Kind kind = timeline::Kind::job) {
  return {{kind, "render", 1'700'000'000'000'000'001 + number, 1000 + number},
          {7, "game"},
          {8, "drawer"}};
}

/// As a disk with so many bytes for each file.
struct SmallDisk {
  explicit SmallDisk(rlim_t bytes) {
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);
    ::getrlimit(RLIMIT_FSIZE, &before);
    const rlimit small{bytes, before.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &small);
  }
  ~SmallDisk() { ::setrlimit(RLIMIT_FSIZE, &before); }
  rlimit before{};
};

TEST_CASE("timeline: files rotate by size and each stands alone") {
  const TempDir folder;
  const std::uint64_t files = GENERATE(1, 3, 1000);
  Writer writer{{folder / "trace.json", 32768, files, 7}};
  for (std::uint64_t number = 0; number < 1000; ++number) writer.add(event_numbered(number));
  writer.close();

  const TimelineFiles read{folder.path()};
  CHECK(writer.tally() == timeline::Tally{1000, 0});
  CHECK(read.closed_files == read.files);
  for (const auto& file : fs::directory_iterator{folder.path()}) CHECK(file.file_size() <= 32768);
  CHECK(std::ranges::all_of(read.events, [](const TimelineEvent& event) {
    return event.process_name == "game" && event.thread_name == "drawer" &&
           event.start_ns - event.nanoseconds == 1'699'999'999'999'999'001;
  }));
  CHECK(TimelineFiles{folder / "trace.json"}.events.back().nanoseconds == 1999);
  if (files == 1000) {
    CHECK(read.files > 5);
    CHECK(read.events.size() == 1000);
  } else {
    CHECK(read.files == files);
  }
}

TEST_CASE("timeline: a file that is cut at any page opens whatever its text") {
  const TempDir folder;
  Writer writer{{folder / "trace.json"}};
  REQUIRE(writer.open());
  const std::string before = contents(folder / "trace.json");
  const std::string hostile = "\"}],\\\n\xff\xe2\x80\xae";
  for (std::size_t size = 0; size < 600; size += 7) {
    const std::string text = hostile + std::string(size, size % 2 == 0 ? '\1' : 'a');
    writer.add({{timeline::Kind::cuda_range,
                 text,
                 5,
                 6,
                 {{"payload", text}, {"function", text}, {"device_name", text}, {"device", text}}},
                {size, text},
                {size, text}});
  }
  writer.close();
  const std::string whole = contents(folder / "trace.json");
  CHECK(TimelineFiles{folder / "trace.json"}.events.at(0).name ==
        "\"}],\\\n\xef\xbf\xbd\xe2\x80\xae");
  REQUIRE(whole.size() > 40'000);
  for (std::size_t size = 4096; size < whole.size(); size += 4096) {
    write_file(folder / "cut", before + whole.substr(before.size(), size - before.size()));
    CHECK_NOTHROW(TimelineFiles{folder / "cut"});
  }
}

TEST_CASE("timeline: it is written every so many events") {
  const TempDir folder;
  Writer writer{{.path = folder / "trace.json", .flush_every = 3}};
  for (std::uint64_t number = 0; number < 8; ++number) writer.add(event_numbered(number));
  CHECK(TimelineFiles{folder.path()}.events.size() == 6);
  CHECK(TimelineFiles{folder.path()}.closed_files == 1);
}

TEST_CASE("timeline: a deleted file is begun anew and empty ones push out no other") {
  const TempDir folder;
  const timeline::Options options{.path = folder / "trace.json", .files = 2, .flush_every = 1};
  Writer writer{options};
  writer.add(event_numbered(1));
  fs::remove(options.path);
  writer.add(event_numbered(2));
  writer.close();
  for (int start = 0; start < 3; ++start) REQUIRE(Writer{options}.open());
  const TimelineFiles read{folder.path()};
  REQUIRE(read.events.size() == 1);
  CHECK(read.events[0].thread_name == "drawer");
}

TEST_CASE("timeline: a file that is emptied or moved is begun anew, and no event is dropped") {
  const TempDir folder;
  const TempDir rotated;
  const timeline::Options options{.path = folder / "trace.json", .flush_every = 2};
  Writer writer{options};
  for (std::uint64_t number = 0; number < 3; ++number) writer.add(event_numbered(number));
  SECTION("copytruncate") { fs::resize_file(options.path, 0); }
  SECTION("rename") { fs::rename(options.path, rotated / "old.json"); }
  SECTION("rename and create") {
    fs::rename(options.path, rotated / "old.json");
    write_file(options.path, "");
  }
  writer.add(event_numbered(3));
  CHECK(writer.tally() == timeline::Tally{4, 0});
  const TimelineFiles read{folder.path()};
  REQUIRE(read.events.size() == 2);
  CHECK(read.events[0].thread_name == "drawer");
  CHECK(read.closed_files == 1);
}

TEST_CASE("timeline: one that an earlier release left with zeros at its start is rotated") {
  const TempDir folder;
  const std::string damaged = std::string(5000, '\0') + ",{}\n]\n";
  write_file(folder / "trace.json", damaged);
  CHECK(Writer{{folder / "trace.json"}}.open());
  CHECK(contents(folder / "trace.1.json") == damaged);
}

TEST_CASE("timeline: a full disk drops and counts and the file stays whole") {
  const TempDir folder;
  Writer writer{{.path = folder / "trace.json", .flush_every = 10}};
  std::string trouble;
  {
    const SmallDisk disk{10'000};
    for (std::uint64_t number = 0; number < 200; ++number) writer.add(event_numbered(number));
    trouble = writer.trouble();
  }
  CHECK_THAT(trouble, has("trace.json: File too large"));
  for (std::uint64_t number = 0; number < 10; ++number) writer.add(event_numbered(number));
  writer.close();
  CHECK(writer.tally().dropped > 100);
  CHECK(writer.tally().written + writer.tally().dropped == 210);
  CHECK(TimelineFiles{folder.path()}.events.size() == writer.tally().written);
}

TEST_CASE("timeline: only its own old files are replaced") {
  const TempDir folder;
  const timeline::Options options{.path = folder / "trace.json", .files = 2};
  SECTION("another's file") {
    write_file(folder / "trace.json", "[1, 2]");
    Writer writer{options};
    CHECK_FALSE(writer.open());
    CHECK_THAT(writer.trouble(), has("is not a timeline"));
    CHECK(contents(folder / "trace.json") == "[1, 2]");
  }
  SECTION("a FIFO") {
    ::mkfifo(options.path.c_str(), 0600);
    CHECK_FALSE(Writer{options}.open());
  }
  SECTION("a live writer's") {
    Writer first{options};
    REQUIRE(first.open());
    Writer second{options};
    CHECK_FALSE(second.open());
    CHECK_THAT(second.trouble(), has("another program is writing it"));
    first.add(event_numbered(1));
    first.close();
    CHECK(second.open());
    CHECK(TimelineFiles{folder / "trace.1.json"}.events.size() == 1);
  }
}

TEST_CASE("timeline: while its writer is stuck the queue drops and never waits") {
  const TempDir folder;
  std::atomic<bool> is_stuck = false;
  std::atomic<bool> may_go_on = false;
  timeline::Queue queue{std::make_unique<Writer>(timeline::Options{
                            .path = folder / "later/trace.json", .flush_every = 1}),
                        [&](const std::string&) {
                          is_stuck = true;
                          eventually([&] { return may_go_on.load(); });
                        }};
  queue.add({});
  REQUIRE(eventually([&] { return is_stuck.load(); }));
  for (std::size_t count = 0; count < timeline::Queue::kMostEvents + 5; ++count) queue.add({});
  CHECK(queue.tally().dropped == 5);
  CHECK_FALSE(queue.flush(Clock::now() + 10ms));
  fs::create_directory(folder / "later");
  may_go_on = true;
  CHECK(queue.close(Clock::now() + 100s));
  CHECK(queue.tally() == timeline::Tally{timeline::Queue::kMostEvents, 6});
}

}  // namespace
}  // namespace accelstat::test
