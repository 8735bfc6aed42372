// A made-up vendor, whole in this file. It is also the example for docs/architecture.md.

#include <nlohmann/json.hpp>
#include "collectors/simulated/machine.hpp"
#include "collectors/source.hpp"
#include "config/configuration.hpp"
#include "daemon/cli/command_line.hpp"
#include "daemon/devices/device.hpp"
#include "daemon/devices/discovery.hpp"
#include "tests/support/files.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

namespace acme {

struct Options {
  std::uint64_t models = 0;
};

constexpr std::array kRows{OptionRow{.name = "collector.acme.models",
                                     .placeholder = "COUNT",
                                     .default_text = "1",
                                     .help = "Models that an Acme board serves.",
                                     .apply = store<parse_count_in<1, 100'000>, &Options::models>}};

constexpr Metric kRequests{"accelstat_model_requests_total", Metric::Type::counter,
                           "device engine partition process_id process_name model",
                           "Requests served, by model."};
constexpr std::array kFamilies{Breakdown::Family{Quantity::executions, &kRequests}};
constexpr Breakdown kByModel{"model", "model", kFamilies, 0.25};

constexpr std::array kTime{Measure{Quantity::busy_seconds, Method::exact}};
constexpr std::array kMemory{Measure{Quantity::memory_bytes, Method::exact}};
constexpr std::array kExecutions{Measure{Quantity::executions, Method::exact}};

/// Pid 10 has the partition "left", and pid 20 has "right".
class Board final : public Collector {
 public:
  explicit Board(Options options) : options_(options) {}

  Result<void> read(Sink& sink) override {
    for (const auto& [partition, pid] : {std::pair{"left", 10U}, {"right", 20U}}) {
      if (!sink.processes().find_live(pid)) continue;
      Owner owner = sink.processes().owner(sink.processes().find(pid));
      const Meter requests = sink.meter({"tensor", kExecutions, partition, &kByModel});
      for (std::uint64_t model = 0; model < options_.models; ++model) {
        requests.add(owner, amount_of(Quantity::executions, 1),
                     {fmt::format("{}-{}", partition, model)});
      }
      sink.meter({"", kMemory, partition}).set(owner, amount_of(Quantity::memory_bytes, 4096));
      owner.thread = Task{pid + 1, "worker"};
      sink.meter({"copy", kTime, partition})
          .add(owner, amount_of(Quantity::busy_seconds, 1'500'000'000));
    }
    return {};
  }

 private:
  Options options_;
};

std::vector<Offer> offers(const Host& host, const OptionValues& values) {
  return {{.device = {"board0", "acme"},
           .collector = "acme",
           .make = [options = values.get<Options>()] { return std::make_unique<Board>(options); },
           .proc = host.proc}};
}

constexpr std::array kMetrics{&kRequests};
constexpr Source kSource{.name = "acme", .options = kRows, .metrics = kMetrics, .offers = offers};

}  // namespace acme

/// The daemon's parts, with that vendor as the only source.
struct AcmeMachine : SteppedSupervisor {
  static constexpr std::array kSources{&acme::kSource};
  static inline const std::string memory = "accelstat_process_memory_bytes";

  void start(std::vector<const char*> flags = {}) {
    machine.spawn(10, "serve", "/system.slice/serve.service");
    machine.spawn(20, "train", "/system.slice/train.service");
    flags.insert(flags.begin(), {"accelstat", "--series.warmup=0"});
    const auto line = cli::parse_command_line(kSources, flags).value();
    const auto configuration =
        config::Configuration::load(schema_of(kSources), "", line.flags).value();
    const Settings settings = settings_of(kSources, configuration.options());
    assignment = {Discovery{kSources, machine.host(), [] {}}.offers(settings), 1s, settings.series};
    device.assign(assignment);
    poll();
  }
  void poll() {
    time += 1s;
    device.poll();
  }
  Scrape scrape() { return Scrape{device.snapshot()}; }

  TempDir folder;
  simulated::Machine machine{folder.path()};
  Assignment assignment{};
  Device device{{"board0"}, *this};
};

}  // namespace

TEST_CASE("new vendor: its flag is in the help") {
  const auto line =
      cli::parse_command_line(AcmeMachine::kSources, std::array{"accelstat", "--help"}).value();
  CHECK_THAT(std::get<cli::PrintCommand>(line.command).text,
             has("--collector.acme.models=COUNT") && has("an Acme board serves. (default: 1)"));
}

TEST_CASE_METHOD(AcmeMachine, "new vendor: its figures are in the scrape by partition") {
  start({"--collector.acme.models=3"});
  poll();
  const Scrape page = scrape();
  CHECK(page.count("accelstat_device_info", {{"vendor", "acme"}}) == 1);
  for (const auto& [partition, unit] :
       {std::pair{"left", "serve.service"}, {"right", "train.service"}}) {
    CHECK(page.sum("accelstat_device_busy_seconds_total", {{"partition", partition}}) == 3);
    CHECK(page.sum("accelstat_workload_busy_seconds_total",
                   {{"partition", partition}, {"unit", unit}}) == 3);
    CHECK(page.sum(memory, {{"partition", partition}}) == 4096);
    CHECK(page.count("accelstat_model_requests_total", {{"partition", partition}}) == 3);
  }
  CHECK(page.sum("accelstat_model_requests_total",
                 {{"model", "left-2"}, {"process_name", "serve"}}) == 2);
  CHECK(page.types.at(memory) == "gauge");
  CHECK(page.count("accelstat_device_memory_bytes") == 0);  // processes can share memory
}

TEST_CASE_METHOD(AcmeMachine, "new vendor: its figures are in the JSON") {
  using Json = nlohmann::json;
  start();
  cli::Results results;
  results.devices.push_back({std::make_shared<DeviceSnapshot>(device.snapshot())});
  const Json board = Json::parse(cli::render(results, cli::Format::json)).at("devices").at(0);
  const auto lists = [&](const char* list, const Json& row) {
    return std::ranges::count(board.at(list), row) == 1;
  };
  CHECK(lists("totals", {{"engine", "copy"}, {"partition", "left"}, {"busy_seconds", 1.5}}));
  CHECK(lists("processes", {{"partition", "right"},
                            {"process_id", "20"},
                            {"process_name", "train"},
                            {"memory_bytes", 4096}}));
  CHECK(lists("model", {{"engine", "tensor"},
                        {"partition", "left"},
                        {"process_id", "10"},
                        {"process_name", "serve"},
                        {"model", "left-0"},
                        {"requests", 1}}));
}

TEST_CASE_METHOD(AcmeMachine,
                 "new vendor: a gauge goes at once with its process or its collector") {
  start();
  REQUIRE(scrape().count(memory) == 2);
  machine.end(10);
  poll();
  const Scrape after_exit = scrape();
  CHECK(after_exit.count(memory, {{"process_id", "10"}}) == 0);
  CHECK(after_exit.count(memory, {{"process_id", "20"}}) == 1);
  CHECK(after_exit.count("accelstat_workload_memory_bytes") == 1);

  assignment.suspensions["acme"] = State::stopped;
  device.assign(assignment);
  const Scrape after_stop = scrape();
  CHECK(after_stop.count(memory) + after_stop.count("accelstat_workload_memory_bytes") == 0);
  CHECK(after_stop.count("accelstat_process_busy_seconds_total") == 2);
}

TEST_CASE_METHOD(AcmeMachine, "new vendor: 100000 breakdown values keep to their share") {
  start({"--collector.acme.models=50000", "--series.limit=1000"});
  const Scrape page = scrape();
  CHECK(page.sum("accelstat_model_requests_total") == 100'000);
  CHECK(page.count("accelstat_model_requests_total") == 250 + 2);  // and each process's overflow
  CHECK(page.count("accelstat_thread_busy_seconds_total") == 2);
  CHECK(page.count(memory) == 2);
}

}  // namespace accelstat::test
