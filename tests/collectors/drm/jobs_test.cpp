#include <nlohmann/json.hpp>

#include "collectors/drm/jobs/router.hpp"
#include "collectors/host/tracefs/trace_merge.hpp"
#include "common/base/text.hpp"
#include "tests/support/files.hpp"
#include "tests/support/must.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using jobs::Family;
using jobs::ShortText;
using jobs::Stage;

constexpr std::uint64_t kSecondNs = 1'000'000'000;

/// Totals by "TID DEVICE ENGINE".
struct Tally final : jobs::Tracker::Listener {
  host::IdentityPtr who_is(std::uint64_t tid) override {
    return std::make_shared<host::Identity>(host::Identity{.thread = host::HostTask{tid}});
  }
  std::string device_of(std::string_view name, jobs::Driver /*driver*/) override {
    return name.empty() ? "-" : std::string{name};
  }
  void add(const jobs::Job& job, const Work& work, std::uint64_t /*time_ns*/) override {
    auto& [executions, busy_ns] =
        totals[fmt::format("{} {} {}", job.who ? job.who->thread->id : 0, job.device, job.engine)];
    executions += work[Quantity::executions];
    busy_ns += work[Quantity::estimated_busy_seconds];
  }
  void abandoned(const jobs::Job& /*job*/) override { ++abandoned_jobs; }

  void event(Stage stage, std::uint64_t time_ns, std::uint64_t tid, std::uint64_t key,
             const char* ring = "gfx", const char* device = "", Family family = Family::scheduler) {
    tracker.add({family, stage, time_ns, tid, {key, 0}, ShortText{device}, ShortText{ring}});
  }

  using Totals = std::map<std::string, std::pair<std::uint64_t, std::uint64_t>>;
  Totals totals;
  std::size_t abandoned_jobs = 0;
  jobs::Tracker tracker{*this};
};

/// Knows the events whose formats are below `folder`, as it would on that kernel.
jobs::EventDecoder decoder_for(const fs::path& folder,
                               void (*change)(host::EventFormat&) = nullptr) {
  jobs::Formats formats;
  for (const jobs::Tracepoint& each : jobs::tracepoints()) {
    const fs::path path = folder / each.event.system / each.event.name / "format";
    if (!fs::exists(path)) continue;
    formats[&each] = host::parse_event_format(contents(path)).value();
    if (change != nullptr) change(formats[&each]);
  }
  jobs::EventDecoder decoder;
  for (const auto& [each, format] : jobs::choose_tracepoints(formats)) {
    must(decoder.add(*each, format));
  }
  return decoder;
}

std::vector<std::string> submit_events(const jobs::EventDecoder& decoder) {
  std::vector<std::string> names;
  for (const jobs::Tracepoint& each : jobs::tracepoints()) {
    if (each.stage == Stage::submit && decoder.has(each)) names.emplace_back(each.event.name);
  }
  return names;
}

void read_pages(const std::string& name,
                const std::function<void(const host::TraceRecord&)>& take) {
  const auto format =
      host::parse_page_format(contents(reference_data("tracing/formats/debian-6.12/header_page")))
          .value();
  const std::string pages = contents(reference_data("tracing/simulated-gpu-6.12") / name);
  for (std::size_t at = 0; at < pages.size(); at += format.page_size) {
    must(host::read_page(format, Bytes{pages}.subspan(at, format.page_size), take));
  }
}

}  // namespace

TEST_CASE("jobs: the pages of a real kernel give their expected totals") {
  if (lacks(fs::exists(reference_data("tracing")), kCapturesHint)) return;
  const auto expected =
      nlohmann::json::parse(contents(reference_data("tracing/simulated-gpu-6.12/expected.json")));
  host::TraceMerge merge;
  for (const std::size_t cpu : {1, 0}) {
    read_pages(fmt::format("cpu{}.raw", cpu),
               [&](const host::TraceRecord& record) { merge.add(cpu, record); });
  }
  const jobs::EventDecoder decoder = decoder_for(reference_data("tracing/formats/debian-6.12"));
  Tally tally;
  std::size_t events = 0;
  merge.release(UINT64_MAX, [&](const host::TraceRecord& record) {
    ++events;
    if (const auto event = decoder.decode(record).value()) tally.tracker.add(*event);
  });
  Tally::Totals wanted;
  for (const auto& row : expected.at("jobs_from_raw")) {
    wanted[fmt::format("{} - {}", row.at("tid").get<int>(),
                       row.at("ring") == "sdma0" ? "copy" : "render")] = {row.at("submitted"),
                                                                          row.at("busy_ns")};
  }
  CHECK(events == 3400);
  CHECK(wanted.size() == 5);
  CHECK(tally.totals == wanted);

  std::vector<std::uint64_t> gaps;
  events = 0;
  read_pages("overrun_cpu1.raw", [&](const host::TraceRecord& record) {
    if (record.lost > 0) gaps.push_back(record.lost);
    events += record.lost == 0 ? 1 : 0;
  });
  CHECK(events == expected.at("overrun_cpu1_raw").at("events"));
  CHECK(nlohmann::json(gaps) ==
        expected.at("overrun_cpu1_raw").at("missed_counts_on_flagged_pages"));
}

TEST_CASE("jobs: each kernel's events are chosen so that a job has one family") {
  if (lacks(fs::exists(reference_data("tracing")), kCapturesHint)) return;
  using Names = std::vector<std::string>;
  const auto on = [](const char* folder) {
    return submit_events(decoder_for(reference_data("tracing") / folder));
  };
  CHECK(on("amdgpu-4.11/events") == Names{"amdgpu_cs_ioctl"});
  CHECK(on("formats/debian-6.1") == Names{"drm_sched_job", "i915_request_queue"});
  CHECK(on("formats/debian-6.12") ==
        Names{"drm_sched_job", "i915_request_queue", "xe_sched_job_exec"});
  CHECK(on("formats/perfetto-6.17") == Names{"drm_sched_job_queue"});
  CHECK(jobs::choose_tracepoints(
            {{&*std::ranges::find(jobs::tracepoints(), Family::amdgpu, &jobs::Tracepoint::family),
              {}}})
            .empty());

  // Older kernels give only a pointer to the scheduler's name, and xe names no device.
  const auto older = [](host::EventFormat& format) {
    if (format.fields.contains("name")) format.fields["name"] = format.fields.at("fence");
    if (format.name == "xe_sched_job_exec") format.fields.erase("dev");
  };
  CHECK(submit_events(decoder_for(reference_data("tracing/formats/debian-6.12"), older)) ==
        Names{"amdgpu_cs_ioctl", "i915_request_queue", "xe_sched_job_exec"});
}

TEST_CASE("jobs: a job's time starts when its ring is free") {
  Tally tally;
  tally.event(Stage::submit, 0, 11, 1);
  tally.event(Stage::submit, 1, 12, 2);
  tally.event(Stage::submit, 2, 13, 3, "gfx", "gpu1");
  for (const std::uint64_t key : {1, 2, 3}) tally.event(Stage::run, 10, 99, key);
  tally.event(Stage::done, 30, 99, 1);
  tally.event(Stage::done, 33, 99, 3);
  tally.event(Stage::done, 35, 99, 2);
  tally.event(Stage::done, 90, 99, 2);
  tally.event(Stage::run, 100, 99, 1);
  tally.event(Stage::done, 107, 99, 1);
  CHECK(tally.totals == Tally::Totals{{"11 - render", {1, 20}},
                                      {"12 - render", {1, 5}},
                                      {"13 gpu1 render", {1, 23}},
                                      {"0 - render", {0, 7}}});
}

TEST_CASE("jobs: an xe job counts once and has no time") {
  Tally tally;
  tally.event(Stage::submit, 0, 11, 0, "", "gpu0", Family::xe);
  tally.event(Stage::submit, 1, 12, 0, "", "gpu1", Family::xe);
  tally.event(Stage::submit, 2, 11, 1, "vecs17");
  tally.event(Stage::run, 3, 99, 1, "vecs17");
  tally.event(Stage::done, 9, 99, 1);
  tally.event(Stage::submit, 10, 12, 0, "", "gpu1", Family::xe);
  tally.tracker.advance(3 * kSecondNs);
  CHECK(tally.totals == Tally::Totals{{"11 gpu0 vecs", {1, 0}}, {"12 gpu1 other", {2, 0}}});
}

TEST_CASE("jobs: open jobs are bounded in age and number and given up at a loss") {
  Tally tally;
  tally.event(Stage::run, 0, 99, 1);
  tally.event(Stage::done, 121 * kSecondNs, 99, 1);
  CHECK(tally.abandoned_jobs == 1);
  tally.event(Stage::run, 122 * kSecondNs, 99, 1);
  tally.tracker.abandon_all(123 * kSecondNs);
  tally.event(Stage::done, 124 * kSecondNs, 99, 1);
  CHECK(tally.abandoned_jobs == 2);
  CHECK(tally.totals.empty());

  const std::size_t count = 2 * jobs::Tracker::kMostJobs;
  for (std::uint64_t key = 0; key < count; ++key) {
    tally.event(Stage::submit, 125 * kSecondNs, 11, key);
  }
  CHECK(count - (tally.abandoned_jobs - 2) <= jobs::Tracker::kMostJobs);
  CHECK(tally.totals.at("11 - render").first == count);
}

TEST_CASE("jobs: a ring that is named after its client gives no engine of its own") {
  Tally tally;
  std::uint64_t key = 0;
  for (const char* ring : {"hwctx.1005.1", "hwctx.1006.2", "panthor-queue-14-0-1"})
    tally.event(Stage::submit, 1, 7, ++key, ring);
  CHECK(tally.totals == Tally::Totals{{"7 - npu", {2, 0}}, {"7 - panthor", {1, 0}}});
}

TEST_CASE("jobs: an event that names a core goes to the GPU that is made of such cores") {
  jobs::Router router{std::make_shared<host::Proc>("/nonexistent", "/nonexistent")};
  router.set_gpus({{"etnaviv", "etnaviv"}, {"4d900000.gpu", "panthor"}});
  CHECK(router.device_of("38000000.gpu", jobs::Driver::other) == "etnaviv");
  CHECK(router.device_of("4d900000.gpu", jobs::Driver::other) == "4d900000.gpu");
  CHECK(router.device_of("0000:03:00.0", jobs::Driver::other) == "unknown");
}

TEST_CASE("jobs: an event goes to the one GPU that could own it and else to unknown") {
  using jobs::Driver;
  const host::Gpu intel{{.id = "intel", .driver = "i915"}, {"class/drm/card1"}};
  jobs::Router router{std::make_shared<host::Proc>("/nonexistent", "/nonexistent")};
  router.set_gpus({intel, {"amd", "amdgpu"}, {"npu", "amdxdna"}, {"virtual", "virtio-pci"}});
  CHECK(router.device_of("card1", Driver::i915) == "intel");
  CHECK(router.device_of("card2", Driver::i915) == "unknown");
  CHECK(router.device_of("", Driver::amdgpu) == "amd");
  CHECK(router.device_of("", Driver::other) == "npu");
  CHECK(router.device_of("", Driver::xe) == "unknown");
  router.set_gpus({intel, {"amd", "amdgpu"}});
  CHECK(router.device_of("", Driver::other) == "amd");
  router.set_gpus({{"amd", "amdgpu"}, {"new", "unheard_of"}});
  CHECK(router.device_of("", Driver::other) == "unknown");
  const jobs::Batch& batch = router.batches()["amd"];
  Work work;
  work[Quantity::executions] = 1;
  router.add({.device = "unknown"}, work, 0);
  CHECK(batch.homeless_jobs == 1);
  router.set_gpus({{"amd", "amdgpu"}, {"second", "amdgpu"}});
  CHECK(router.device_of("", Driver::amdgpu) == "unknown");
  CHECK(router.device_of("second", Driver::amdgpu) == "second");
}

}  // namespace accelstat::test
