#include "daemon/cli/control.hpp"

#include <sys/socket.h>

#include "common/base/text.hpp"
#include "common/base/unix_socket.hpp"
#include "daemon/cli/child.hpp"
#include "daemon/cli/columns.hpp"
#include "daemon/control/socket.hpp"
#include "daemon/system/runtime_directory.hpp"

namespace accelstat::cli {
namespace {

using control::Reply;

/// Longer than the daemon waits for a device.
constexpr int kTimeoutSeconds = 30;

struct Response {
  Reply reply;
  Descriptor passed;
};

/// Left to the defaults, a user with no daemon of their own means the machine's.
std::filesystem::path find_socket(const Settings& settings) {
  const std::filesystem::path own = control_socket(settings);
  const bool is_default = settings.control_socket.empty() && !is_runtime_directory_given(settings);
  const std::filesystem::path machines =
      std::filesystem::path{kSystemRuntimeDirectory} / own.filename();
  std::error_code ignored;
  return is_default && !exists(own, ignored) && exists(machines, ignored) ? machines : own;
}

Result<Response> ask(const std::filesystem::path& path, const control::Request& request,
                     int timeout_seconds = kTimeoutSeconds) {
  auto socket = connect_to(path, timeout_seconds);
  if (!socket && socket.error().reason == Reason::denied && control::only_reads(request.verb)) {
    if (auto other = connect_to(read_only_socket(path), timeout_seconds)) socket = std::move(other);
  }
  if (!socket) {
    return fail(socket.error().reason, "cannot reach the daemon at {}; {}", socket.error().message,
                socket.error().reason == Reason::denied
                    ? "only root, the daemon's user and its --control.group may control it"
                    : "is it running? If so, give its --runtime.directory or --control.socket");
  }
  // If this fails the daemon has refused us already, and its answer says why.
  const std::string line = control::encode(request);
  ::send(socket->get(), line.data(), line.size(), MSG_NOSIGNAL);
  return control::receive_line(socket->get()).and_then([](control::Received received) {
    return control::decode_reply(received.bytes).map([&](Reply reply) {
      return Response{std::move(reply), std::move(received.passed)};
    });
  });
}

std::string table_of(const Reply& reply, bool with_notes) {
  std::vector<Row> rows{{"DEVICE", "COLLECTOR", "STATE", "WHY"}};
  for (const auto& [device, collector, state, why] : reply.collectors) {
    rows.push_back({device, collector, state, why});
  }
  std::string text =
      reply.collectors.empty() ? "The daemon has no device.\n" : align_columns(std::move(rows), 4);
  if (!with_notes) return text;
  for (const std::string& note : reply.notes) text += "Note: " + printable(note) + "\n";
  return text;
}

Exit show(const ControlCommand& command, const Reply& reply) {
  Exit status = Exit::done;
  if (command.format == Format::json) {
    status = print(control::encode(reply));
  } else if (reply.errors.empty()) {
    status = print(table_of(reply, command.request.verb == control::Verb::status));
  }
  for (const std::string& warning : reply.warnings) warn(warning);
  for (const std::string& error : reply.errors) {
    status = report_error({Reason::failed, error}, Exit::failed);
  }
  return status;
}

}  // namespace

Result<Reply> ask_activity(const Settings& settings) {
  auto response = ask(find_socket(settings), {control::Verb::activity}, 3);
  if (!response) return Failure{response.error()};
  if (response->reply.errors.empty()) return std::move(response->reply);
  return fail(Reason::failed, "{}", response->reply.errors.front());
}

std::set<std::pair<std::string, std::string>> running_collectors(const Settings& settings) {
  const auto status = ask(find_socket(settings), {control::Verb::status}, 2);
  if (!status) return {};
  std::set<std::pair<std::string, std::string>> running;
  for (const control::CollectorReport& report : status->reply.collectors) {
    if (report.state == "running") running.emplace(report.device, report.collector);
  }
  return running;
}

int control_daemon(const ControlCommand& command, const Settings& settings) {
  const std::filesystem::path socket = find_socket(settings);
  auto response = ask(socket, command.request);
  if (!response) return static_cast<int>(report_error(response.error(), Exit::failed));
  if (command.program.empty() || !response->reply.errors.empty()) {
    return static_cast<int>(show(command, response->reply));
  }

  for (const std::string& warning : response->reply.warnings) warn(warning);
  // Standard output is the program's. The pause lasts as long as we hold its lock.
  const int status = run_child(command.program);
  response->passed = {};
  // The daemon would notice by itself; this returns only once it has taken the counters back.
  std::ignore = ask(socket, {.devices = command.request.devices, .vendor = command.request.vendor});
  return status;
}

}  // namespace accelstat::cli
