#include "collectors/amd/sqtt/library_child.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "collectors/amd/sqtt/amd_decoder.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::sqtt {
namespace {

Answer pack(const Result<Summary>& trace, const std::vector<std::string>& notes) {
  Answer answer{};
  std::string lines = trace ? "" : printable(trace.error().message);
  for (const std::string& note : notes) lines.append("\n").append(printable(note));
  lines.copy(answer.lines.data(), answer.lines.size());
  if (!trace) {
    answer.failure = static_cast<std::uint32_t>(trace.error().reason) + 1;
    return answer;
  }
  std::ranges::transform(kSummaryCounts, answer.counts.begin(),
                         [&](auto count) { return *trace.*count; });
  answer.instructions = trace->instructions;
  answer.shader_hertz = trace->shader_hertz.value_or(0);
  return answer;
}

/// The library is about to read bytes that any user can have made.
void confine(std::uint64_t trace_bytes) {
  const std::string sizes = read_file("/proc/self/statm", 4096).value_or("");
  std::string_view rest = sizes;
  const std::uint64_t mapped =
      parse_decimal(take_word(rest)).value_or(0) * static_cast<std::uint64_t>(::getpagesize());
  const std::uint64_t most = mapped + (std::uint64_t{1} << 30U) + (trace_bytes * 32);
  const rlimit memory{most, most};
  ::setrlimit(RLIMIT_AS, &memory);
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  ::syscall(SYS_capset, &header, none.data());
}

Result<Summary> decode_input(const char* library, std::uint64_t size,
                             std::vector<std::string>& notes) {
  const auto decoder = AmdDecoder::load(library);
  if (!decoder) return Failure{decoder.error()};
  confine(size);
  std::vector<char> bytes(size);
  return File::adopt(Descriptor{STDIN_FILENO}, "the trace")
      .and_then([&](const File& file) { return file.read(0, bytes); })
      .and_then([&](std::span<char> trace) { return decoder->decode(trace, notes); });
}

}  // namespace

Result<Summary> unpack(const Answer& answer, Sink& sink) {
  std::string_view lines{answer.lines.begin(), std::ranges::find(answer.lines, '\0')};
  const std::string_view message = take_until(lines, '\n');
  while (!lines.empty()) sink.health().warn(std::string{take_until(lines, '\n')});
  if (answer.failure != 0) {
    const bool is_known = answer.failure <= kReasonNames.size();
    return fail(is_known ? static_cast<Reason>(answer.failure - 1) : Reason::corrupt, "{}",
                message);
  }
  if (std::max(std::ranges::max(answer.counts), std::ranges::max(answer.instructions.values)) >
      kMostCycles) {
    return fail(Reason::corrupt, "garbage: the decoder library's totals are impossible");
  }
  Summary trace;
  for (std::size_t at = 0; at < answer.counts.size(); ++at)
    trace.*kSummaryCounts.at(at) = answer.counts.at(at);
  trace.instructions = answer.instructions;
  if (std::isfinite(answer.shader_hertz) && answer.shader_hertz > 0)
    trace.shader_hertz = answer.shader_hertz;
  return trace;
}

std::optional<int> serve_as_child(std::span<const char* const> arguments) {
  if (arguments.size() < 2 || arguments[1] != kChildArgument) return std::nullopt;
  if (arguments.size() != 4) return 2;
  ::prctl(PR_SET_NAME, "accelstat-sqtt");
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Vendors' libraries leave their descriptors open across exec.
  for (const auto& link : entries_of("/proc/self/fd")) {
    const auto descriptor = static_cast<int>(parse_decimal(link.filename().native()).value_or(0));
    if (descriptor > kAnswerDescriptor) ::close(descriptor);
  }
  ::prctl(PR_SET_DUMPABLE, 0);
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::vector<std::string> notes;
  const auto trace = decode_input(arguments[2], parse_decimal(arguments[3]).value_or(0), notes);
  const Answer answer = pack(trace, notes);
  return ::write(kAnswerDescriptor, &answer, sizeof answer) == sizeof answer ? 0 : 1;
}

}  // namespace accelstat::sqtt
