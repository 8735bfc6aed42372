#include <cstring>

#include "collectors/amd/sqtt/decoder.hpp"
#include "collectors/amd/sqtt/library_child.hpp"
#include "collectors/amd/sqtt/report.hpp"
#include "collectors/dpa/tape_player.hpp"
#include "collectors/drm/fdinfo/clients.hpp"
#include "collectors/drm/fdinfo/timer_rate.hpp"
#include "collectors/drm/jobs/tracker.hpp"
#include "collectors/ranges/ftrace_file.hpp"
#include "collectors/simulated/bluefield.hpp"
#include "collectors/simulated/sqtt_trace.hpp"
#include "collectors/simulated/tracefs.hpp"
#include "common/base/bytes.hpp"
#include "common/base/text.hpp"
#include "daemon/cli/polls_file.hpp"
#include "tests/fuzz/books.hpp"

namespace accelstat::fuzz {
namespace {

Seeds sqtt_seeds() {
  Seeds seeds;
  for (const unsigned gfx : {9, 10, 11, 12})
    seeds.push_back(simulated::generate_trace({gfx, 6, 30}).bytes);
  // These span several of the decoder's windows.
  for (const unsigned gfx : {9, 12})
    seeds.push_back(simulated::generate_trace({gfx, 60, 120}).bytes);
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

Seeds dpa_seeds() {
  Seeds seeds;
  for (const auto type : {dpa::CounterType::cumulative, dpa::CounterType::event_tracer}) {
    Books books;
    OptionValues values;
    values.edit<dpa::Options>().counting.type = type;
    values.edit<simulated::BlueFieldOptions>().threads = 2;
    const auto card = simulated::bluefield(values).at(0).make();
    std::ignore = card->start(books.sink);
    for (int poll = 0; poll < 3; ++poll) {
      std::ignore = card->read(books.sink);
      ::usleep(25'000);
    }
    std::ignore = card->stop(books.sink, Stop::exit);
    seeds.push_back(books.kept);
  }
  return seeds;
}

/// Its first three polls.
Seeds polls_seeds() {
  const std::string whole =
      test::contents(test::source_dir() / "tests/recordings/simulated-node/polls.jsonl");
  return {whole.substr(0, whole.find('\n', whole.find(R"({"poll":3})")) + 1)};
}

void replay_polls(std::string_view input) {
  cli::Results results;
  std::ignore = cli::play_polls(file_of(input), all_sources(), {}, go_on, results);
  std::ignore = cli::render(results, cli::Format::json);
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

/// Each part between zeros is one poll's.
void read_fdinfo(std::string_view input) {
  fdinfo::Clients clients{Time{}};
  fdinfo::TimerRate rate;
  for (Time now; !input.empty(); now += std::chrono::seconds{1}) {
    const auto client = fdinfo::parse_client(take_until(input, '\0')).value_or(std::nullopt);
    if (!client) continue;
    clients.update(*client, now);
    for (const auto& [name, usage] : client->engines)
      rate.observe(usage.total_cycles.value_or(0), now, now);
  }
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
    host::IdentityPtr who_is(std::uint64_t /*tid*/) override { return nullptr; }
    std::string device_of(std::string_view name, jobs::Driver /*driver*/) override {
      return std::string{name};
    }
    void add(const jobs::Job& /*job*/, const Work& /*work*/, std::uint64_t /*time_ns*/) override {}
    void abandoned(const jobs::Job& /*job*/) override {}
  } listener;
  jobs::Tracker tracker{listener};
  jobs::EventDecoder decoder;
  const std::string_view text = take_until(input, '\0');
  std::ignore = host::parse_page_format(text);
  const auto format = host::parse_event_format(text);
  for (const jobs::Tracepoint& tracepoint : jobs::tracepoints()) {
    if (format && format->name == tracepoint.event.name)
      std::ignore = decoder.add(tracepoint, *format);
  }
  std::vector<char> page{input.begin(), input.end()};
  page.resize(4096);
  std::ignore = host::read_page({8, page.size()}, page, [&](const host::TraceRecord& record) {
    if (const auto event = decoder.decode(record); event && *event) tracker.add(**event);
  });
}

Seeds answer_seeds() {
  return {bytes_of(sqtt::Answer{{1, 1, 1}, {}, 2e9, 0, {"\na note"}}),
          bytes_of(sqtt::Answer{{}, {}, 0, 5, {"why"}})};
}

void unpack_answer(std::string_view input) {
  sqtt::Answer answer{};
  std::memcpy(&answer, input.data(), std::min(input.size(), sizeof answer));
  Books books;
  const auto trace = sqtt::unpack(answer, books.sink);
  if (trace) sqtt::report(books.sink, {Task{1}}, *trace, 1);
}

}  // namespace

std::vector<Target> device_targets() {
  return {{"sqtt", sqtt_seeds, decode_sqtt},       {"amd-answer", answer_seeds, unpack_answer},
          {"dpa", dpa_seeds, replay_dpa},          {"polls", polls_seeds, replay_polls},
          {"ftrace", ftrace_seeds, replay_ftrace}, {"fdinfo", fdinfo_seeds, read_fdinfo},
          {"tracefs", tracefs_seeds, read_tracefs}};
}

}  // namespace accelstat::fuzz
