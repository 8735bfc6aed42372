#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "collectors/dpa/tape_player.hpp"
#include "collectors/drm/fdinfo/text.hpp"
#include "collectors/drm/jobs/tracker.hpp"
#include "collectors/drm/oa/recording.hpp"
#include "collectors/feeds/probe_peer.hpp"
#include "collectors/probes/timeline/text.hpp"
#include "collectors/ranges/ftrace_file.hpp"
#include "collectors/simulated/bluefield.hpp"
#include "collectors/simulated/oa_recording.hpp"
#include "collectors/simulated/sqtt_trace.hpp"
#include "collectors/simulated/tracefs.hpp"
#include "collectors/sqtt/decoder.hpp"
#include "daemon/devices/recorder.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace accelstat::fuzz {
namespace {

/// A real ledger. Whatever is put on its timeline must be JSON.
struct Books {
  static void check(const Owner& /*owner*/, timeline::Span span) {
    require(nlohmann::json::accept(
        timeline::lines_of({std::move(span), {}, {}}, 1).insert(0, "[0") + "]"));
  }

  ~Books() { ledger.snapshot(); }

  std::string kept;
  Ledger ledger{"device", IdSpace::device, {.limit = 200}};
  Recorder sink{"fuzz",
                ledger,
                {.on_error = [](const Error&) {},
                 .heartbeat = [] { return true; },
                 .on_span = check,
                 .on_input = [this](const std::string&,
                                    Bytes bytes) { kept.append(bytes.begin(), bytes.end()); }}};
};

Seeds sqtt_seeds() {
  Seeds seeds;
  for (const unsigned gfx : {9, 10, 11, 12})
    seeds.push_back(simulated::generate_trace({gfx, 6, 30}).bytes);
  return seeds;
}

void decode_sqtt(std::string_view input) {
  // Few inputs would otherwise have a size that gets them a summary.
  std::string trace{input};
  trace.resize((trace.size() / 32 * 32) + (trace.size() % 2 == 0 ? trace.size() % 32 : 8));
  const auto fastest = sqtt::decode(trace);
  const auto portable = sqtt::decode(trace, Code::portable);
  require(fastest ? portable == *fastest
                  : !portable && portable.error().message == fastest.error().message);
}

Seeds oa_seeds() {
  Seeds seeds;
  for (const std::uint32_t pci_id : {0x0416, 0x1616, 0x9a49, 0x56a5}) {
    seeds.push_back(simulated::generate_oa_recording({.pci_id = pci_id, .reports = 5}).bytes());
  }
  return seeds;
}

void replay_oa(std::string_view input) {
  Books books;
  std::ignore = oa::replay(
      file_of(input), {}, {.by_context = true}, books.sink, [](const oa::Run&) {}, go_on);
}

Seeds dpa_seeds() {
  Seeds seeds;
  for (const auto type : {dpa::CounterType::cumulative, dpa::CounterType::event_tracer}) {
    Books books;
    const auto card = simulated::bluefield({.counting = {.type = type}}, 2).at(0).make();
    std::ignore = card->start();
    for (int poll = 0; poll < 3; ++poll) {
      std::ignore = card->read(books.sink);
      ::usleep(25'000);
    }
    std::ignore = card->stop(books.sink, Stop::exit);
    seeds.push_back(books.kept);
  }
  return seeds;
}

void replay_dpa(std::string_view input) {
  Books books;
  std::ignore = dpa::replay(file_of(input), books.sink, go_on);
}

Seeds ftrace_seeds() {
  return {
      "# tracer: nop\n a-1 (  1) [000] ...1 5.000001: tracing_mark_write: B|1|[camera] x\n"
      "CPU:0 [LOST 3 EVENTS]\n<...>-2 [001] 6.1: 0: S|1|y|-7\nb-1 [001] 7.123456789: print: f: "
      "F|1|y|-7\n"
      "a-1 [0] 8.0: 0: G|1|t|n|3\na-1 [0] 8.5: 0: H|1|t|3\na-1 [0] 9.0: 0: N|1|t|i\na-1 [0] 9.5: "
      "0: E\n"};
}

void replay_ftrace(std::string_view input) {
  Books books;
  ranges::is_ftrace_text(input);
  std::ignore = ranges::replay(file_of(input), [&]() -> Sink& { return books.sink; }, go_on);
}

Seeds fdinfo_seeds() {
  return {
      "pos:\t0\ndrm-driver:\txe\ndrm-pdev:\t0000:00:02.0\ndrm-client-id:\t7\ndrm-engine-render:"
      "\t900 ns\n"
      "drm-engine-capacity-video:\t2\ndrm-cycles-rcs:\t5\ndrm-total-cycles-rcs:\t9\ndrm-memory-"
      "vram:\t4 KiB\n"};
}

/// An event's format, a zero, and a page of such events.
Seeds tracefs_seeds() {
  const std::string format = simulated::Tracefs::format_text(
      "drm_sched_job", 7, {{"void * fence", 8}, {"__data_loc char[] name", 4}});
  const std::string record =
      bytes_of(std::uint16_t{7}, std::uint16_t{0}, 42U, 0xFFFF1234UL, 0x40014U) + "gfx" + '\0';
  const std::string events =
      bytes_of(6U | (9U << 5U)) + record + bytes_of(30U, 1U, 0U, 28U) + record;
  return {format + '\0' + bytes_of(1000UL, events.size()) + events,
          "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n\tfield: char "
          "data;\toffset:16;\tsize:4080;\tsigned:0;\n"};
}

void read_tracefs(std::string_view input) {
  struct Jobs final : jobs::Tracker::Listener {
    feeds::Who who_is(std::uint64_t /*tid*/) override { return nullptr; }
    std::string device_of(std::string_view name, jobs::Driver /*driver*/) override {
      return std::string{name};
    }
    void add(const jobs::Job& /*job*/, const Work& /*work*/, std::uint64_t /*time_ns*/) override {}
    void abandoned(const jobs::Job& /*job*/) override {}
  } listener;
  jobs::Tracker tracker{listener};
  jobs::EventDecoder decoder;
  const std::string_view text = take_until(input, '\0');
  std::ignore = feeds::parse_page_format(text);
  const auto format = feeds::parse_event_format(text);
  for (const jobs::Tracepoint& tracepoint : jobs::tracepoints()) {
    if (format && format->name == tracepoint.event.name)
      std::ignore = decoder.add(tracepoint, *format);
  }
  std::vector<char> page{input.begin(), input.end()};
  page.resize(4096);
  std::ignore = feeds::read_page({8, page.size()}, page, [&](const feeds::TraceRecord& record) {
    if (const auto event = decoder.decode(record); event && *event) tracker.add(**event);
  });
}

Seeds probe_seeds() {
  using wire::make;
  auto ranges = make<wire::Ranges>(std::uint16_t{2}, std::uint16_t{1}, 5U, 2U, 9U);
  auto range = make<wire::Range>(std::uint16_t{6}, std::uint16_t{1}, 5U, 2U, 9U, 1U, 30U);
  ranges.header.size += 2;
  range.header.size += 6;
  return {
      bytes_of(make<wire::Hello>(wire::kMagic, wire::kVersion, wire::Platform::rocm),
               make<wire::Gpu>(0U, 1U, decltype(wire::Gpu::address){"0000:03:00.0"}),
               make<wire::Kernels>(0U, 5U, 1U, 2U, 3U, 4U),
               make<wire::Dispatch>(0U, 5U, 1U, 2U, 3U),
               make<wire::Dropped>(0U, wire::Drop::untimed, 0U, 1U),
               make<wire::Trouble>(wire::Fault::refused, 1U), make<wire::TurnOver>(0U),
               make<wire::Trace>(0U, 5U, 1U)),
      bytes_of(make<wire::Hello>(wire::kMagic, wire::kVersion, wire::Platform::ranges), ranges) +
          "ab" + bytes_of(range) + std::string{'a', 0, 'b', 0, 'c', 0}};
}

void take_packet(std::string_view input) {
  feeds::ProbeHub hub;
  hub.has_timeline = true;
  hub.subscribe("0000:03:00.0", wire::Platform::rocm);
  hub.subscribe("host", wire::Platform::ranges);
  feeds::ProbePeer::Setting setting{scratch(), hub, hub.wishes(), [](auto&&...) {}};
  feeds::ProbeTenant tenant{1};
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()) == 0);
  const Descriptor probe{ends[0]};
  feeds::ProbePeer peer{1, Descriptor{ends[1]}, nullptr, tenant, setting};
  ::send(probe.get(), input.data(), input.size(), 0);
  if (peer.read(Clock::now())) peer.follow_wishes(Clock::now());
  for (const auto& [who, span] : hub.take("host").spans.kept) Books::check({}, span);
}

}  // namespace

std::vector<Target> device_targets() {
  return {{"sqtt", sqtt_seeds, decode_sqtt},
          {"oa", oa_seeds, replay_oa},
          {"dpa", dpa_seeds, replay_dpa},
          {"ftrace", ftrace_seeds, replay_ftrace},
          {"fdinfo", fdinfo_seeds,
           [](std::string_view input) { std::ignore = fdinfo::parse_client(input); }},
          {"tracefs", tracefs_seeds, read_tracefs},
          {"probes", probe_seeds, take_packet}};
}

}  // namespace accelstat::fuzz
