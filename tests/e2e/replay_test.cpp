#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/support/one_wave.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

std::string small_trace() { return trace_of_one_wave(3); }

struct Recorded {
  Recorded() {
    for (const char* name : {"382_1_shader_engine_0_1.att", "382_1_shader_engine_1_1.att",
                             "1000_1_shader_engine_0_1.att", "sub/kernel_v0_se0.att"}) {
      write_file(out / name, small_trace());
    }
    write_file(out / "382_kernel_trace.csv", "Thread_Id,Dispatch_Id\n390,1\n");
  }

  TempDir folder;
  fs::path out = folder / "out";
};

}  // namespace

TEST_CASE_METHOD(Recorded, "replay: the table") {
  const Outcome replay = run(accelstat({"replay", out}));
  CHECK(replay.status == 0);
  CHECK(replay.err.empty());
  CHECK(replay.out ==
        "device out, engine shader (sampled)\n"
        "PROCESS       THREAD  CYCLES  INSTRUCTIONS  EXECUTIONS  SAMPLED_WAVES  WAVES  WAVE_CYCLES "
        "    IPC\n"
        "382                       32             8           1              2      2           32 "
        " 0.2500\n"
        "382           390         32             8           1              2      2           32 "
        " 0.2500\n"
        "1000                      16             4           1              1      1           16 "
        " 0.2500\n"
        "unattributed              16             4           1              1      1           16 "
        " 0.2500\n"
        "total                     64            16           3              4      4           64 "
        " 0.2500\n"
        "sqtt_instructions by kind: message 4, valu 12\n");
}

TEST_CASE_METHOD(Recorded, "replay: JSON") {
  const auto json = nlohmann::json::parse(run(accelstat({"replay", "--format", "json", out})).out);
  const auto& device = json.at("devices").at(0);
  CHECK(device.at("device") == "out");
  CHECK(device.at("totals").at(0).at("instructions") == 16);
  CHECK(device.at("processes").size() == 3);
  CHECK(device.at("threads").at(0).at("thread_id") == "390");
  CHECK(device.at("collectors").at(0).at("sqtt_instructions").at("valu") == 12);
}

TEST_CASE_METHOD(Recorded, "replay: a file or a dispatch counts once however it is named") {
  const auto total = [](Words paths, const std::string& quantity) {
    paths.insert(paths.begin(), {"replay", "--format=prometheus"});
    return Scrape{run(accelstat(paths)).out}.sum("accelstat_device_" + quantity + "_total");
  };
  CHECK(total({out / "382_1_shader_engine_0_1.att", out / "./382_1_shader_engine_1_1.att"},
              "executions") == 1);
  CHECK(total({out, out / "sub", out / "1000_1_shader_engine_0_1.att", out / ""}, "waves") == 4);

  write_file(out / "sub/kernel_v0_se1.att", small_trace());
  CHECK(total({out / "sub/kernel_v0_se0.att", out}, "executions") == 3);

  write_file(folder / "other/out/1.att", small_trace());
  CHECK(total({out, folder / "other/out"}, "executions") == 4);
}

TEST_CASE_METHOD(Recorded, "replay: bad files are named and add nothing and it exits with 1") {
  write_file(out / "cut.att", small_trace().substr(0, 20));
  write_file(out / "\x1B[2J.att", "");
  fs::create_directory(folder / "bare");
  const Outcome replay =
      run(accelstat({"replay", out, folder / "bare", folder / "none.att", "--format=prometheus"}));
  CHECK(replay.status == 1);
  CHECK_THAT(replay.err, has("cut.att: cut short") && has("\\u001b[2J.att: empty") &&
                             has("bare: holds no .att file") && has("none.att: No such file"));
  CHECK(Scrape{replay.out}.sum("accelstat_device_instructions_total") == 16);
  CHECK(Scrape{replay.out}.sum("accelstat_collector_errors_total", {{"device", "out"}}) == 2);

  CHECK(run(accelstat({"replay"})).status == 2);
  CHECK(run(accelstat({"replay", out, "--format=xml"})).status == 2);
  CHECK(run({"/bin/sh", "-c", "exec \"$@\" >/dev/full", "sh", binary_dir() / "accelstat", "replay",
             out / "sub"})
            .status == 1);
}

TEST_CASE_METHOD(Recorded, "replay: polls that do not play leave an older timeline alone") {
  write_file(folder / "polls.jsonl", "{\"accelstat_polls\":99}\n");
  REQUIRE(run(accelstat({"replay", out / "sub", "--timeline", folder / "older.json"})).status == 0);
  const auto written = fs::last_write_time(folder / "older.json") - 1h;
  fs::last_write_time(folder / "older.json", written);
  const Outcome replay =
      run(accelstat({"replay", folder / "polls.jsonl", "--timeline", folder / "older.json"}));
  CHECK(replay.status == 1);
  CHECK_THAT(replay.err, has("version"));
  CHECK(fs::last_write_time(folder / "older.json") == written);
}

TEST_CASE_METHOD(Recorded, "replay: no device is made up and none takes the host's name") {
  CHECK_THAT(run(accelstat({"replay", out / "none.att", "--format=json"})).out, !has("\"out\""));
  fs::rename(out, folder / "host");
  const Scrape page{run(accelstat({"replay", folder / "host", "--format=prometheus"})).out};
  CHECK(page.sum("accelstat_device_instructions_total", {{"device", folder / "host"}}) == 16);
}

TEST_CASE("replay: a long run shows its progress on a terminal") {
  const TempDir folder;
  write_file(folder / "long.att", small_trace());
  fs::resize_file(folder / "long.att", std::uintmax_t{8} << 30U);  // sparse; zeros are valid tokens
  const Descriptor terminal{::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  REQUIRE(::unlockpt(terminal.get()) == 0);
  const Process on_terminal{accelstat({"replay", folder.path()}),
                            {.error_path = ::ptsname(terminal.get())}};
  const Process on_file{accelstat({"replay", folder.path()})};

  std::string shown;
  CHECK(eventually([&] {
    for (char letter = 0; ::read(terminal.get(), &letter, 1) == 1;) shown += letter;
    return std::ranges::count(shown, '%') >= 3;
  }));
  CHECK_THAT(shown, has("of 8589 MB"));
  CHECK(on_file.err().empty());
}

}  // namespace accelstat::test
