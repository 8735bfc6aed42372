// A real folder and the kernel's real inotify; only the clock is the test's.

#include "collectors/amd/sqtt/folder_collector.hpp"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "collectors/amd/sqtt/folder_watch.hpp"
#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/support/files.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using simulated::generate_trace;

const simulated::Trace trace = generate_trace({9, 400, 40, 1});
const simulated::Trace other = generate_trace({12, 400, 40, 2});
const auto instructions = static_cast<double>(trace.truth.instructions.sum());
const auto other_instructions = static_cast<double>(other.truth.instructions.sum());

std::string name(int dispatch, int engine = 0) {
  return fmt::format("382_26423_shader_engine_{}_{}.att", engine, dispatch);
}

struct Watched : Recording {
  TempDir outside;
  fs::path root = outside / "watched";
  std::unique_ptr<Collector> collector;
  std::function<bool()> goes_on = [] { return true; };

  bool keep_going() override { return goes_on(); }

  Watched() { fs::create_directory(root); }

  void start() {
    collector = sqtt::make_folder_collector(root);
    REQUIRE(collector->start(sink));
    poll();
  }

  void poll(Duration after = 1ms) {
    time += after;
    REQUIRE(collector->read(sink));
  }

  /// Lets every doubt and several scans pass.
  void settle() {
    for (int i = 0; i < 5; ++i) poll(sqtt::kScanInterval * 2);
  }

  /// Makes more events than the kernel will queue.
  void flood() const {
    std::ofstream one{root / "one.log"};
    std::ofstream two{root / "two.log"};
    const long limit = std::stol(contents("/proc/sys/fs/inotify/max_queued_events"));
    for (long i = 0; i < limit + 10; ++i) (i % 2 == 0 ? one : two) << 'x' << std::flush;
  }
};

/// While it lives, root too is subject to file permissions.
struct Unprivileged {
  Unprivileged() { ::setfsuid(::geteuid() == 0 ? 65534 : ::geteuid()); }
  Unprivileged(const Unprivileged&) = delete;
  Unprivileged& operator=(const Unprivileged&) = delete;
  ~Unprivileged() { ::setfsuid(::geteuid()); }
};

}  // namespace

TEST_CASE_METHOD(Watched, "folder: a new file counts at the next poll under its process") {
  start();
  CHECK(scrape().count("accelstat_device_instructions_total") == 1);
  write_file(root / name(1), trace.bytes);
  write_file(root / "deep/er/kernel_v0_se0.att", other.bytes);
  write_file(root / "382_gfx950_code_object_id_4.out", "not a trace");
  poll();
  const Scrape page = scrape();
  CHECK(page.sum("accelstat_process_instructions_total", {{"process_id", "382"}}) == instructions);
  CHECK(page.sum("accelstat_process_instructions_total", {{"process_id", "unattributed"}}) ==
        other_instructions);
  CHECK(page.count("accelstat_thread_instructions_total") == 0);
  CHECK(page.count("accelstat_measurement_info", {{"method", "sampled"}}) == 6);
  CHECK(page.sum("accelstat_timer_frequency_hertz") == simulated::kShaderHertz);
  settle();
  CHECK(total("executions") == 2);
  CHECK(errors.empty());
}

TEST_CASE_METHOD(Watched, "folder: the kernel trace gives the thread") {
  start();
  write_file(root / "382_kernel_trace.csv", "Thread_Id,Dispatch_Id\n390,1\n391,2\n");
  for (const int dispatch : {1, 2, 3}) write_file(root / name(dispatch), trace.bytes);
  poll();
  const Scrape page = scrape();
  CHECK(page.sum("accelstat_process_executions_total") == 3);
  CHECK(page.sum("accelstat_thread_executions_total") == 2);
  CHECK(page.sum("accelstat_thread_instructions_total",
                 {{"process_id", "382"}, {"thread_id", "391"}}) == instructions);

  write_file(root / "382_kernel_trace.csv", "broken\n");
  for (const int dispatch : {4, 5}) write_file(root / name(dispatch), trace.bytes);
  poll();
  CHECK(total("executions") == 5);
  CHECK(errors.size() == 1);
}

TEST_CASE_METHOD(Watched, "folder: a dispatch counts once however its engines' files arrive") {
  start();
  for (const int engine : {0, 1, 2}) {
    write_file(root / name(1, engine), trace.bytes);
    poll();
    fs::remove(root / name(1, engine));
    settle();
  }
  CHECK(total("executions") == 1);
  CHECK(total("instructions") == 3 * instructions);
}

TEST_CASE_METHOD(Watched, "folder: what was there first is a baseline") {
  write_file(root / name(1, 0), trace.bytes);
  write_file(root / "sub" / name(2), trace.bytes);
  write_file(root / "garbage.att", "old garbage");
  start();
  append_file(root / name(1, 0), "");
  fs::rename(root / "sub", root / "renamed");
  settle();
  CHECK(total("instructions") == 0);
  CHECK(errors.empty());

  // An earlier daemon has counted this dispatch, but not this engine's work.
  write_file(root / name(1, 1), other.bytes);
  poll();
  CHECK(total("instructions") == other_instructions);
  CHECK(total("executions") == 0);
}

TEST_CASE_METHOD(Watched, "folder: a file that comes before the first scan ends is no baseline") {
  collector = sqtt::make_folder_collector(root);
  std::this_thread::sleep_for(30ms);  // file dates are as coarse as the kernel's tick
  write_file(root / "sub" / name(1), trace.bytes);
  REQUIRE(collector->start(sink));
  poll();
  CHECK(total("executions") == 1);
}

TEST_CASE_METHOD(Watched, "folder: a baseline file's name can be used again") {
  write_file(root / name(1), trace.bytes.substr(0, 8));
  start();
  write_file(root / "new.tmp", trace.bytes);
  fs::rename(root / "new.tmp", root / name(1));
  poll();
  CHECK(total("instructions") == instructions);
}

TEST_CASE_METHOD(Watched, "folder: a dispatch belongs to its folder whatever that is called") {
  start();
  write_file(root / "run.tmp" / name(1, 0), trace.bytes);
  write_file(root / "other" / name(1, 2), trace.bytes);
  poll();
  write_file(root / "run.tmp" / name(1, 1), trace.bytes);
  fs::rename(root / "run.tmp", root / "run");
  poll();
  CHECK(total("executions") == 2);
  CHECK(total("instructions") == 3 * instructions);
}

TEST_CASE_METHOD(Watched, "folder: writing the same bytes again in parts adds nothing") {
  const std::size_t first_part = GENERATE(0, 8 + 64, 1001, 8 + 3200, 8 + 6400, 7001);
  start();
  write_file(root / name(1), trace.bytes);
  poll();
  write_file(root / name(1), trace.bytes.substr(0, first_part));
  settle();
  append_file(root / name(1), trace.bytes.substr(first_part));
  settle();
  CHECK(total("instructions") == instructions);
  CHECK(total("executions") == 1);
}

TEST_CASE_METHOD(Watched, "folder: a writer that pauses in a new subfolder is waited for") {
  start();
  fs::create_directory(root / "node1");
  std::ofstream file{root / "node1" / name(1)};
  file << trace.bytes.substr(0, GENERATE(1001, 8 + 3200)) << std::flush;
  for (int i = 0; i < 10; ++i) poll(sqtt::kSettleTime);
  CHECK(total("waves") == 0);
  CHECK(errors.empty());
}

TEST_CASE_METHOD(Watched, "folder: files and folders that are moved or linked in count") {
  write_file(outside / name(1), trace.bytes);
  write_file(outside / name(2), trace.bytes);
  write_file(outside / "run/node" / name(3), trace.bytes);
  start();
  fs::rename(outside / name(1), root / name(1));
  fs::create_hard_link(outside / name(2), root / name(2));
  fs::rename(outside / "run", root / "run");
  write_file(root / "partial.tmp", trace.bytes);
  fs::rename(root / "partial.tmp", root / name(4));
  poll();
  CHECK(total("executions") == 4);

  fs::rename(root / "run", root / "renamed");
  poll();
  write_file(root / "renamed/node" / name(5), trace.bytes);
  poll();
  CHECK(total("executions") == 5);
  CHECK(total("instructions") == 5 * instructions);
}

TEST_CASE_METHOD(Watched, "folder: nothing done to a counted file counts it again") {
  start();
  const fs::path file = root / name(1);
  write_file(file, trace.bytes);
  poll();
  const std::vector<std::function<void()>> deeds{
      [&] { append_file(file, ""); },
      [&] { fs::last_write_time(file, fs::file_time_type::clock::now()); },
      [&] { fs::permissions(file, fs::perms::owner_all); },
      [&] { write_file(file, trace.bytes); },
      [&] {
        write_file(root / "rsync.tmp", trace.bytes);
        fs::rename(root / "rsync.tmp", file);
      },
      [&] { fs::create_hard_link(file, root / name(2)); },
      [&] { fs::rename(file, root / name(3)); }};
  for (const auto& deed : deeds) {
    deed();
    settle();
    poll(sqtt::kWriterTimeout);
    CHECK(total("instructions") == instructions);
  }
  CHECK(total("executions") == 1);
}

TEST_CASE_METHOD(Watched, "folder: a file that is renamed and then grows is one dispatch") {
  start();
  write_file(root / "a.att", other.bytes.substr(0, other.bytes.size() / 64 * 32));
  settle();
  REQUIRE(total("executions") == 1);
  fs::rename(root / "a.att", root / "b.att");
  append_file(root / "b.att", other.bytes.substr(other.bytes.size() / 64 * 32));
  settle();
  CHECK(total("instructions") == other_instructions);
  CHECK(total("executions") == 1);
}

TEST_CASE_METHOD(Watched,
                 "folder: one that is too deep is told once and files are still forgotten") {
  Descriptor deepest{::open(root.c_str(), O_PATH | O_CLOEXEC)};
  const std::string step(250, 'd');
  for (int depth = 0; depth < 18; ++depth) {
    ::mkdirat(deepest.get(), step.c_str(), 0700);
    deepest = Descriptor{::openat(deepest.get(), step.c_str(), O_PATH | O_CLOEXEC)};
  }
  start();
  write_file(root / name(1), trace.bytes);
  poll();
  fs::rename(root / name(1), outside / "away");
  settle();
  fs::rename(outside / "away", root / name(2));
  poll();
  CHECK(total("instructions") == 2 * instructions);
  REQUIRE(errors.size() == 1);
  CHECK_THAT(errors[0].message, has("its path is longer than 3839 bytes"));
}

TEST_CASE_METHOD(Watched, "folder: a new trace under an old name is new work") {
  start();
  for (const auto* each : {&trace, &other}) {
    for (const int engine : {0, 1}) write_file(root / name(1, engine), each->bytes);
    poll();
  }
  CHECK(total("instructions") == 2 * (instructions + other_instructions));
  CHECK(total("executions") == 2);

  // The same bytes under a new name, most likely in the same inode.
  fs::remove(root / name(1));
  write_file(root / name(2), other.bytes);
  poll();
  CHECK(total("executions") == 3);
}

TEST_CASE_METHOD(Watched, "folder: a file that is still open waits for its writer") {
  start();
  std::ofstream file{root / name(1)};
  settle();                                               // created, but nothing is written yet
  file << trace.bytes.substr(0, 8 + 3200) << std::flush;  // a size that fits the rule
  poll();
  poll(sqtt::kWriterTimeout / 2);
  poll(sqtt::kSettleTime);
  CHECK(total("waves") == 0);
  file << trace.bytes.substr(8 + 3200);
  file.close();
  poll();
  CHECK(total("instructions") == instructions);
  CHECK(scrape().sum("accelstat_collector_losses_total") == 0);
  CHECK(errors.empty());
}

TEST_CASE_METHOD(Watched, "folder: a file written by many appends counts once") {
  const std::size_t step = GENERATE(1000, 1024);
  const bool long_pauses = GENERATE(false, true);
  start();
  for (std::size_t at = 0; at < other.bytes.size(); at += step) {
    append_file(root / name(1), other.bytes.substr(at, step));
    poll(sqtt::kSettleTime / 2);
    if (long_pauses) settle();
  }
  settle();
  CHECK(total("instructions") == other_instructions);
  CHECK(total("wave_cycles") == other.truth.wave_cycles);
  CHECK(total("waves") == other.truth.waves);
  CHECK(total("executions") == 1);
  if (!long_pauses) CHECK(errors.empty());
}

TEST_CASE_METHOD(Watched, "folder: no file is lost or doubled when the watch queue overflows") {
  write_file(root / name(1), trace.bytes);
  write_file(outside / "old" / name(7), trace.bytes);
  std::this_thread::sleep_for(30ms);
  start();
  write_file(root / name(2), trace.bytes);
  poll();

  std::ofstream closed_unseen{root / name(3)};
  closed_unseen << trace.bytes << std::flush;
  flood();
  closed_unseen.close();
  fs::rename(outside / "old", root / "old");
  write_file(root / name(4), trace.bytes);
  write_file(root / "unseen" / name(5), trace.bytes);
  poll();
  poll(sqtt::kSettleTime);
  CHECK(total("executions") == 5);

  write_file(root / "unseen" / name(6), trace.bytes);  // that folder is now watched
  poll();
  CHECK(total("instructions") == 6 * instructions);
}

TEST_CASE_METHOD(Watched, "folder: the flood of the test above does overflow the queue") {
  struct Deaf final : sqtt::FolderWatch::Listener {
    void on_file(const fs::path& /*path*/, sqtt::FolderWatch::Change /*change*/) override {}
    void on_error(const Error& /*error*/) override {}
    bool keep_going() override { return true; }
  } listener;
  auto watch = sqtt::FolderWatch::open(root).value();
  CHECK(watch.drain(listener));
  flood();
  CHECK_FALSE(watch.drain(listener));
}

TEST_CASE_METHOD(Watched, "folder: each bad file is one error and the others still count") {
  start();
  write_file(root / "garbage.att", "this is no trace at all");
  write_file(root / "cut.att", trace.bytes.substr(0, 1001));
  write_file(root / "empty.att", "");
  write_file(outside / "secret", trace.bytes);
  fs::create_symlink(outside / "secret", root / "link.att");
  fs::create_directory_symlink(outside.path(), root / "loop");
  REQUIRE(::mkfifo((root / "pipe.att").c_str(), 0600) == 0);
  write_file(outside / "huge.att", trace.bytes);
  fs::resize_file(outside / "huge.att", (std::uintmax_t{1} << 40U) + 8);
  fs::rename(outside / "huge.att", root / "huge.att");
  write_file(root / name(1), trace.bytes);
  settle();

  std::string told;
  for (const Error& error : errors) told += error.message + "\n";
  CHECK_THAT(told, has("garbage.att: not a thread trace") && has("cut.att: cut short") &&
                       has("empty.att: empty") && has("link.att: is a symbolic link") &&
                       has("pipe.att: is not a regular file") && has("huge.att: is larger"));
  CHECK(scrape().sum("accelstat_collector_errors_total") == 6);
  CHECK(total("instructions") == instructions);
  CHECK(total("executions") == 1);

  write_file(root / "cut.att", trace.bytes);
  poll();
  CHECK(total("instructions") == 2 * instructions);
}

TEST_CASE_METHOD(Watched, "folder: a trace that stops early counts with a loss") {
  start();
  write_file(root / name(1), trace.bytes.substr(0, 8 + 3200));
  settle();
  CHECK(total("waves") == 160);
  CHECK(scrape().sum("accelstat_collector_losses_total", {{"reason", "unfinished_wave"}}) == 160);
}

TEST_CASE_METHOD(Watched, "folder: what may not be read is told once and counts when it may") {
  fs::permissions(outside.path(), fs::perms::all);
  fs::permissions(root, fs::perms::all);
  const Unprivileged user;
  start();
  write_file(root / name(1), trace.bytes);
  write_file(root / "private" / name(2), trace.bytes);
  for (const auto& path : {root / name(1), root / "private"}) {
    fs::permissions(path, fs::perms::none);
  }
  settle();
  CHECK(scrape().sum("accelstat_collector_errors_total", {{"reason", "denied"}}) == 2);

  for (const auto& path : {root / name(1), root / "private"}) fs::permissions(path, fs::perms::all);
  poll();
  CHECK(total("executions") == 2);

  fs::permissions(root / name(1), fs::perms::none);
  settle();
  fs::permissions(root / name(1), fs::perms::all);
  settle();
  CHECK(total("instructions") == 2 * instructions);
}

TEST_CASE_METHOD(Watched, "folder: it may appear late and go and come back") {
  fs::remove(root);
  write_file(outside / "old" / name(1), trace.bytes);
  std::this_thread::sleep_for(30ms);  // file dates are as coarse as the kernel's tick
  collector = sqtt::make_folder_collector(root);
  CHECK(collector->start(sink).error().reason == Reason::absent);
  REQUIRE(collector->stop(sink, Stop::failure));

  // As when a file system is mounted: its older files are still a baseline.
  fs::rename(outside / "old", root);
  write_file(root / name(2), trace.bytes);
  REQUIRE(collector->start(sink));
  poll();
  CHECK(total("executions") == 1);

  fs::rename(root, outside / "away");
  CHECK(collector->read(sink).error().reason == Reason::absent);
  REQUIRE(collector->stop(sink, Stop::failure));
  fs::rename(outside / "away", root);
  REQUIRE(collector->start(sink));
  settle();
  CHECK(total("executions") == 1);

  fs::remove_all(root);
  write_file(root / name(3), trace.bytes);
  poll();
  CHECK(total("executions") == 2);
}

TEST_CASE_METHOD(Watched, "folder: traces that were out of sight for long do not count again") {
  start();
  for (const int dispatch : {1, 2}) write_file(root / "run" / name(dispatch), trace.bytes);
  poll();
  SECTION("as under a mount") {
    fs::rename(root, outside / "unmounted");
    fs::create_directory(root);
    settle();
    fs::rename(outside / "unmounted", root);
  }
  SECTION("in a subfolder that may not be read") {
    fs::permissions(outside.path(), fs::perms::all);
    fs::permissions(root / "run", fs::perms::none);
    {
      const Unprivileged user;
      settle();
    }
    fs::permissions(root / "run", fs::perms::all);
  }
  write_file(root / "run" / name(3), trace.bytes);
  settle();
  CHECK(total("instructions") == 3 * instructions);
}

TEST_CASE_METHOD(Watched, "folder: a copy whose size is set first counts once") {
  const std::string& bytes = GENERATE(0, 1) == 0 ? trace.bytes : other.bytes;
  const auto whole = bytes == trace.bytes ? instructions : other_instructions;
  const fs::path path = root / "new" / name(1);
  const auto copy = [&] {
    write_file(path, "");
    std::fstream file{path};
    fs::resize_file(path, bytes.size());
    file << bytes.substr(0, bytes.size() / 2) << std::flush;
    for (int i = 0; i < 5; ++i) poll(sqtt::kSettleTime);
    file << bytes.substr(bytes.size() / 2);
  };
  start();
  for (int copies = 0; copies < 2; ++copies) {
    copy();
    settle();
    CHECK(total("instructions") == whole);
    CHECK(total("executions") == 1);
  }
}

TEST_CASE_METHOD(Watched, "folder: an older run counts that is moved into a folder just made") {
  fs::remove(root);
  write_file(outside / "old" / name(1), trace.bytes);
  std::this_thread::sleep_for(30ms);  // file dates are as coarse as the kernel's tick
  collector = sqtt::make_folder_collector(root);
  REQUIRE_FALSE(collector->start(sink));
  fs::create_directory(root);
  if (stamp_of(root, Links::follow)->id.born_ns == 0) return;  // the file system keeps no births
  fs::rename(outside / "old", root / "old");
  REQUIRE(collector->start(sink));
  poll();
  CHECK(total("executions") == 1);
}

TEST_CASE_METHOD(Watched, "folder: a closed trace whose date is then set counts at once") {
  start();
  write_file(root / name(1), trace.bytes);
  fs::last_write_time(root / name(1), fs::file_time_type::clock::now());
  poll();
  CHECK(total("executions") == 1);
}

TEST_CASE_METHOD(Watched,
                 "folder: a grown trace is tried again wherever its decoding is cut short") {
  const std::size_t half = other.bytes.size() / 64 * 32;
  start();
  // Each round breaks off at a later heartbeat, and so one falls into the second decoding.
  for (int round = 1; round <= 12; ++round) {
    write_file(root / name(round), other.bytes.substr(0, half));
    settle();
    append_file(root / name(round), other.bytes.substr(half));
    goes_on = [left = round]() mutable { return --left != 0; };
    settle();
    goes_on = [] { return true; };
    settle();
    CHECK(total("instructions") == round * other_instructions);
  }
}

}  // namespace accelstat::test
