#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <set>
#include <sstream>

#include "collectors/host/proc/tasks.hpp"
#include "collectors/host/tracefs/trace_instance.hpp"
#include "collectors/simulated/machine.hpp"
#include "collectors/simulated/tracefs.hpp"
#include "tests/support/mounts.hpp"
#include "tests/support/must.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

/// libtraceevent leaks the token at which it fails.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libtraceevent.so"; }

namespace accelstat::test {
namespace {

/// This kernel's tracefs, in a simulated machine and a mount namespace of our own.
struct RealTracefs {
  RealTracefs() {
    fs::create_directories(top);
    is_mounted = keep_mounts_private() && ::mount("nodev", top.c_str(), "tracefs", 0, nullptr) == 0;
  }
  RealTracefs(const RealTracefs&) = delete;
  RealTracefs& operator=(const RealTracefs&) = delete;
  ~RealTracefs() {
    // The folder's removal must never reach into it.
    if (is_mounted && ::umount2(top.c_str(), MNT_DETACH) != 0) std::abort();
  }

  [[nodiscard]] std::set<std::string> instances() const {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator{top / "instances"}) {
      // A test of the ranges may be running beside this one.
      const std::string name = entry.path().filename();
      if (!name.starts_with("accelstat-ranges")) names.insert(name);
    }
    return names;
  }

  TempDir folder;
  simulated::Machine machine{folder.path()};
  fs::path top = folder / "sys/kernel/tracing";
  bool is_mounted = false;
};

/// Renames this thread `count` times, on each CPU in turn.
void rename_thread(int count) {
  cpu_set_t allowed;
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  for (int number = 0, cpu = 0; number < count; ++number) {
    if (number % 7 == 0 && number < 1000) {
      cpu_set_t one;
      CPU_ZERO(&one);
      do cpu = (cpu + 1) % CPU_SETSIZE;
      while (!CPU_ISSET(cpu, &allowed));
      CPU_SET(cpu, &one);
      ::sched_setaffinity(0, sizeof one, &one);
    }
    ::prctl(PR_SET_NAME, std::to_string(number).c_str());
  }
  ::sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace

TEST_CASE("tracefs: every format file of the reference data") {
  if (lacks(fs::exists(reference_data("tracing")), kCapturesHint)) return;
  std::size_t formats = 0;
  for (const auto& entry : fs::recursive_directory_iterator{reference_data("")}) {
    INFO(entry.path());
    if (entry.path().filename() == "header_page") {
      const host::PageFormat page = host::parse_page_format(contents(entry)).value();
      CHECK(page.page_size == 4096);
      CHECK(page.long_size == (entry.path().native().find("32bit") != std::string::npos ? 4 : 8));
    }
    if (entry.path().filename() != "format") continue;
    ++formats;
    const host::EventFormat format = host::parse_event_format(contents(entry)).value();
    CHECK(format.name == entry.path().parent_path().filename());
    // The same file, read in the plainest way.
    std::istringstream lines{contents(entry)};
    std::size_t fields = 0;
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("ID: ")) CHECK(format.id == std::stoul(line.substr(4)));
      if (!line.starts_with("\tfield:")) continue;
      ++fields;
      std::string name = line.substr(0, line.find(';'));
      if (name.ends_with(']')) name.resize(name.rfind('['));
      const host::TraceField& field = format.fields.at(name.substr(name.find_last_of(" *") + 1));
      CHECK(field.offset == std::stoul(line.substr(line.find("offset:") + 7)));
      CHECK(field.size == std::stoul(line.substr(line.find("\tsize:") + 6)));
      CHECK((field.place == host::TraceField::Place::indirect) ==
            line.starts_with("\tfield:__data_loc"));
    }
    CHECK(format.fields.size() == fields);
  }
  CHECK(formats > 100);
}

TEST_CASE("tracefs: a damaged format file is an error and never a crash") {
  const std::string good = simulated::Tracefs::format_text(
      "job", 7, {{"__rel_loc char[] ring", 4}, {"char comm[3+1]", 4}, {"struct x * fence", 8}});
  const auto error = [&](const std::string& from, const std::string& to) {
    return host::parse_event_format(std::string{good}.replace(good.find(from), from.size(), to))
        .error()
        .message;
  };
  CHECK_THAT(error("name: job", "<html>"), has("line 1: expected name"));
  CHECK_THAT(error("ID: 7", "ID: 70000"), has("line 2: expected ID"));
  CHECK_THAT(error("offset:8", "offset:-8"), has("line 7: expected field"));
  CHECK_THAT(error("[3+1]", "[3+1"), has("line 8: expected field"));
  CHECK_THAT(host::parse_event_format(good.substr(0, good.find("print"))).error().message,
             has("line 11: ends before"));
  CHECK_THAT(host::parse_page_format("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\nx")
                 .error()
                 .message,
             has("line 2"));

  const host::EventFormat format = host::parse_event_format(good).value();
  const std::string record{"\7\0\0\0\1\0\0\0\x0c\0\3\0abcd\1\0\0\0\0\0\0\1hi\0", 27};
  CHECK(format.fields.at("ring").text_in(record) == "hi");
  CHECK(format.fields.at("comm").text_in(record) == "abcd");
  CHECK(format.fields.at("fence").number_in(record) == 0x0100000000000001);
  CHECK_FALSE(format.fields.at("ring").text_in(Bytes{record}.first(26)));
  CHECK_FALSE(format.fields.at("fence").number_in(Bytes{record}.first(23)));

  std::mt19937 random{1};
  std::size_t refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = good;
    for (auto changes = 1 + (random() % 3); changes > 0; --changes) {
      const std::string_view letters = "[]()*+- \t\n;:0_a\"";
      text.replace(random() % text.size(), random() % 3, 1, letters[random() % letters.size()]);
    }
    refused += host::parse_event_format(text) ? 0 : 1;
  }
  CHECK(refused > 1500);
}

// One case, so that no two use the machine's tracefs at once.
TEST_CASE_METHOD(RealTracefs, "tracefs: this machine's kernel") {
  if (lacks(host::shows_host_pids("/proc"), "the host's pid namespace")) return;
  if (lacks(is_mounted, "root, to mount tracefs")) return;
  const std::set<std::string> others = instances();

  SECTION("the reader merges the CPUs and counts what was overwritten") {
    constexpr host::EventName kRename{"task", "task_rename"};
    const auto instance = host::TraceInstance::create(machine.host()).value();
    CHECK(host::TraceInstance::create(machine.host()).value()->folder() != instance->folder());
    CHECK_FALSE(instance->has({"task", "no_such_event"}));
    const host::EventFormat format = instance->format(kRename).value();
    write_file(instance->folder() / "set_event_pid", std::to_string(::gettid()));
    must(instance->turn(kRename, true));
    CHECK(instance->is_on(kRename));

    std::vector<int> names;
    std::uint64_t lost = 0;
    const auto rename_and_read = [&](int count) {
      const Time before = Clock::now();
      rename_thread(count);
      const Time after = Clock::now();
      names.clear();
      const auto take = [&](const host::TraceRecord& record) {
        lost += record.lost;
        if (record.lost > 0) return;
        REQUIRE((before <= time_at(record.time_ns) && time_at(record.time_ns) <= after));
        names.push_back(
            std::stoi(std::string{format.fields.at("newcomm").text_in(record.bytes).value()}));
      };
      REQUIRE(eventually([&] { return instance->read(take).value() > after; }));
    };
    rename_and_read(1000);
    CHECK(names.size() == 1000);
    CHECK(std::ranges::is_sorted(names));
    CHECK(lost == 0);
    rename_and_read(20'000);
    CHECK(lost > 0);
    CHECK(names.size() + lost == 20'000);
  }

  SECTION("the daemon's instance goes at exit or else at the next start") {
    machine.plug({});
    const Words flags{"--path.sysfs=" + machine.host().sysfs.native(), "--no-collector.fdinfo"};
    const auto ours = [&] { return instances().size() - others.size(); };
    {
      Daemon killed{flags};
      REQUIRE(eventually([&] {
        return killed.scrape().sum("accelstat_collector_state", {{"state", "waiting"}}) == 0 &&
               ours() == 1;
      }));
      killed.process.signal(SIGKILL);
      killed.process.wait();
    }
    REQUIRE(ours() == 1);
    if (others.empty()) CHECK(contents(top / "instances/accelstat/tracing_on") == "0\n");
    const Daemon next{flags};
    REQUIRE(eventually([&] {
      return next.scrape().sum("accelstat_collector_state", {{"state", "waiting"}}) == 0;
    }));
    CHECK(ours() == 1);
  }
  CHECK(instances() == others);
}

}  // namespace accelstat::test
