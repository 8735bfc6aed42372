#include "config/configuration.hpp"

#include <sys/stat.h>

#include "collectors/amd/sqtt/options.hpp"
#include "collectors/dpa/options.hpp"
#include "common/base/parse.hpp"
#include "config/file.hpp"
#include "daemon/system/settings.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using config::Configuration;

Settings settings_in(const Configuration& configuration) {
  return settings_of(all_sources(), configuration.options());
}

Result<Settings> settings_from(const config::Values& values) {
  return schema_of(all_sources()).parse(values).map(std::bind_front(settings_of, all_sources()));
}

struct ConfigFile {
  TempDir folder;
  fs::path path = folder / "a.yaml";

  [[nodiscard]] Result<Configuration> load(const std::string& text,
                                           const config::Values& flags = {}) const {
    write_file(path, text);
    return Configuration::load(schema_of(all_sources()), path, flags);
  }

  [[nodiscard]] std::string refusal(const std::string& text) const {
    const auto loaded = load(text);
    return loaded ? "accepted" : loaded.error().message;
  }
};

}  // namespace

TEST_CASE("settings: the defaults") {
  const Settings settings = settings_from({}).value();
  CHECK(settings.listen_addresses == std::vector{ListenAddress{"", 10098}});
  CHECK(settings.telemetry_path == "/metrics");
  CHECK(settings.poll_interval == 1s);
  CHECK(settings.series == SeriesSettings{20000, Level::thread, 5min, 1min});
  CHECK(settings.options.get<sqtt::Options>().enabled);
  CHECK_FALSE(settings.demo);
  CHECK(settings_from({{"demo", {"true"}}})->series.warmup == 0s);
  CHECK(settings_from({{"demo", {"true"}}, {"series.warmup", {"1m"}}})->series.warmup == 1min);
}

TEST_CASE("settings: the shipped file states the defaults") {
  const auto values =
      config::read_config_file(schema_of(all_sources()), source_dir() / "config/accelstat.yaml")
          .value()
          .values;
  for (const OptionRow& setting : schema_of(all_sources()).rows) {
    INFO(setting.name);
    if (!values.contains(setting.name)) continue;
    const auto& texts = values.at(setting.name);
    CHECK((texts.empty() ? "" : texts.front()) == setting.default_text);
  }
  CHECK(values.size() >= 10);
}

TEST_CASE("settings: durations are Prometheus's") {
  CHECK(parse_duration("500ms") == 500ms);
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration("1y2w3d4h5m6s7ms") == (365 + 14 + 3) * 24h + 4h + 5min + 6s + 7ms);
  CHECK(parse_duration("0") == 0s);
  for (const char* text : {"", "5", "1.5s", "-1s", "s", "1s1m", "1m1m", "1 s", "1us", "101y",
                           "99999999999999999999s"}) {
    INFO(text);
    CHECK_FALSE(parse_duration(text));
  }
}

TEST_CASE("settings: listen addresses") {
  CHECK(parse_listen_address("[::1]:80") == ListenAddress{"::1", 80});
  CHECK(parse_listen_address("localhost:0") == ListenAddress{"localhost", 0});
  for (const char* text : {"10098", "::1:80", "host:", ":65536", "http://host:80", "[::1]"}) {
    INFO(text);
    CHECK_FALSE(parse_listen_address(text));
  }
}

TEST_CASE("settings: each watched folder is a device of its own") {
  const auto folders = [](const std::vector<std::string>& texts) {
    return settings_from({{"collector.sqtt.directory", texts}});
  };
  CHECK(folders({"/a/out/", "gpu1=/b/x=y", "/c/k=v", "/a/./out"})
            ->options.get<sqtt::Options>()
            .folders ==
        std::vector<sqtt::WatchedFolder>{{"out", "/a/out"}, {"gpu1", "/b/x=y"}, {"k=v", "/c/k=v"}});
  CHECK(folders({"."})->options.get<sqtt::Options>().folders.at(0).path == fs::current_path());
  CHECK(folders({"/a/out", "/a/out2"}));
  CHECK_THAT(folders({"/a/out", "/b/out"}).error().message, has("NAME=DIR"));
  CHECK_THAT(folders({"\xFE=/a", "\xFF=/b"}).error().message, has("would both be"));
  CHECK_THAT(folders({"/a", "/a/b"}).error().message, has("overlap"));
  CHECK_THAT(folders({"/a/host"}).error().message, has("of its own") && has("NAME=DIR"));
  CHECK_FALSE(folders({"=/a"}));
  CHECK_FALSE(folders({"a="}));
}

TEST_CASE_METHOD(ConfigFile, "config file: it works as people save it") {
  const std::string text =
      GENERATE("poll:\n  interval: 500ms\nseries:\n  linger: \"2m\"\ndemo:\n  enabled: yes\n",
               "\xEF\xBB\xBFpoll:\r\n  interval: 500ms\r\nseries:\r\n  linger: '2m'\r\ndemo:\r\n  "
               "enabled: True",
               "---\n# mine\npoll: {interval: 500ms}  # fast\nseries: {linger: 2m}\nlog:\ndemo: "
               "{enabled: on}\n---\n",
               "poll.interval: 500ms\nseries.linger: 2m\ndemo.enabled: true\n...\n");
  INFO(text);
  const Settings settings = settings_in(load(text).value());
  CHECK(settings.poll_interval == 500ms);
  CHECK(settings.series.linger == 2min);
  CHECK(settings.demo);
}

TEST_CASE_METHOD(ConfigFile, "config file: an empty one gives the defaults") {
  for (const char* text : {"", "\n\n", "# nothing\n", "\xEF\xBB\xBF", "---\n", "{}"}) {
    CHECK(settings_in(load(text).value()).poll_interval == 1s);
  }
}

TEST_CASE_METHOD(ConfigFile, "config file: a mistake gets its line and the nearest right name") {
  CHECK_THAT(refusal("poll:\n  intervall: 1s\n"),
             has("a.yaml:2: unknown key \"poll.intervall\"; did you mean poll.interval?"));
  CHECK_THAT(refusal("\nserie:\n  limit: 5\n"),
             has(":2: unknown key \"serie\"; did you mean series?"));
  CHECK_THAT(refusal("web:\n  listen_address: :1\n"), has("did you mean web.listen-address?"));
  CHECK_THAT(refusal("series:\nlinger: 1s\n"),
             has(":2: unknown key \"linger\"; did you mean series.linger?"));
  CHECK_THAT(refusal("demo: true\n"), has(":1: demo is a section; did you mean demo.enabled?"));
  CHECK_THAT(refusal("poll:\n  interval: 1s\n  interval: 2s\n"),
             has(":3: poll.interval is repeated; it is first on line 2"));
  CHECK_THAT(refusal("log: {level: info}\nlog: {format: json}\n"), has(":2: log is repeated"));
  CHECK_THAT(refusal("log: {level: info}\nlog.level: warn\n"), has(":2: log.level is repeated"));
  CHECK_THAT(refusal("series:\n  limit: many\n"), has(":2: series.limit: expected a whole number"));
  CHECK_THAT(refusal("series:\n  limit: [1]\n"), has(":2: series.limit: expected COUNT"));
  CHECK_THAT(refusal("series:\n  limit:\n"), has(":2: series.limit has no value"));
  CHECK_THAT(refusal("poll: {interval: 0s}"), has("at least 1ms"));
  CHECK_THAT(refusal("web:\n  listen-address:\n    - :1\n    - 2\n"),
             has(":4: web.listen-address: expected"));
  CHECK_THAT(refusal("web: {listen-address: []}"), has("has no value"));
  CHECK_THAT(refusal("log: {level: info}\n---\npoll: {interval: 2s}\n"),
             has(":3: a second YAML document"));
  CHECK_THAT(refusal("poll: {interval: 1s\n"), has("not valid YAML"));
  CHECK_THAT(refusal("- poll\n"), has(":1: expected sections"));
}

TEST_CASE_METHOD(ConfigFile, "config file: the DPA's settings") {
  const auto options = load(R"(
collector:
  dpa:
    device: [3A:00.0, "0000:3a:00.0", 0001:03:00.1]
    process-id: 0x1F
    thread-id: 0
    counter-type: 1
    event-samples: 64
    workloads:
      "a:b=c": {namespace: net, pod: "x=y"}
      7: {slurm_job_id: 211}
)")
                           .value()
                           .options()
                           .get<dpa::Options>();
  CHECK(options.devices == std::vector<std::string>{"0000:3a:00.0", "0001:03:00.1"});
  CHECK(options.counting == dpa::Counting{dpa::CounterType::event_tracer, 64, 31, 0});
  CHECK(options.workloads == dpa::Workloads{{"a:b=c", {.pod_namespace = "net", .pod = "x=y"}},
                                            {"7", {.slurm_job_id = "211"}}});

  const std::string workloads = "collector:\n  dpa:\n    workloads:\n";
  CHECK_THAT(refusal(workloads + "      a: {team: x}"), has(":4: ") && has("namespace, pod"));
  CHECK_THAT(refusal(workloads + "      a: {pod: }"), has(":4: "));
  CHECK_THAT(refusal(workloads + "      a: x"), has(":4: ") && has("NAME: {LABEL: VALUE}"));
  CHECK_THAT(refusal(workloads + "      a: {pod: x, pod: y}"), has("given twice"));
  CHECK_THAT(refusal(workloads + "      a: {pod: x}\n      a: {unit: y}"),
             has(":5: ") && has("repeated"));
  CHECK_THAT(refusal(workloads + "      longer_than_the_card_allows: {pod: x}"),
             has("at most 17 bytes"));
  CHECK_THAT(refusal("collector: {dpa: {device: mlx5_0}}"), has("expected a PCI address"));
  CHECK_THAT(refusal("collector: {dpa: {counter-type: 1,\n rearm-for-new-threads: yes}}"),
             has(":2: collector.dpa.rearm-for-new-threads has no effect unless"));
  CHECK_THAT(refusal("timeline: {files: 3}"), has("unless timeline.file is set"));
  CHECK_THAT(refusal("demo: {threads: 65537}"), has("from 0 to 65536"));
}

TEST_CASE_METHOD(ConfigFile, "config file: one that would never end is refused") {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 60; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  CHECK_THAT(refusal(bomb), has("unknown key"));
  CHECK_THAT(refusal("collector: &c {sqtt: *c}"), has("unknown key"));
  CHECK_THAT(refusal(std::string(100'000, '[')), has("nested 500 levels"));
  CHECK_THAT(refusal(","), has("a.yaml:1"));
  CHECK_THAT(refusal(std::string(300'000, '#')), has("larger than the limit"));

  REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK_THAT(Configuration::load(schema_of(all_sources()), folder / "pipe", {}).error().message,
             has("not a regular file"));
  CHECK_THAT(Configuration::load(schema_of(all_sources()), folder / "none", {}).error().message,
             has("none: No such file"));
}

TEST_CASE_METHOD(ConfigFile, "config file: a flag replaces its value through reloads too") {
  const std::string text = "poll: {interval: 2s}\ncollector: {sqtt: {directory: [/a, /b]}}\n";
  auto configuration = load(text, {{"collector.sqtt.directory", {"/c"}}}).value();
  CHECK(settings_in(configuration).poll_interval == 2s);
  REQUIRE(configuration.reload());
  CHECK(settings_in(configuration).options.get<sqtt::Options>().folders ==
        std::vector<sqtt::WatchedFolder>{{"c", "/c"}});
}

TEST_CASE_METHOD(ConfigFile, "config file: a reload applies what it can and names the rest") {
  auto configuration = load("poll: {interval: 2s}\nseries: {limit: 7}\n").value();
  write_file(path, "poll: {interval: 3s}\nweb: {listen-address: ':1'}\npath: {sysfs: /sys}\n");
  for (int time = 0; time < 2; ++time) {
    CHECK(configuration.reload().value() == std::vector<std::string_view>{"web.listen-address"});
    CHECK(settings_in(configuration).poll_interval == 3s);
    CHECK(settings_in(configuration).series.limit == 20000);
    CHECK(settings_in(configuration).listen_addresses.at(0).port == 10098);
  }
  write_file(path, "poll: {interval: 4s}\noops: 1\n");
  CHECK_FALSE(configuration.reload());
  CHECK(settings_in(configuration).poll_interval == 3s);
}

}  // namespace accelstat::test
