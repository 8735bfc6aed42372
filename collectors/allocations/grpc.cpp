#include "collectors/allocations/grpc.hpp"

#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <boost/endian/conversion.hpp>
#include <cerrno>
#include <cstring>
#include <memory>

#include "common/base/text.hpp"
#include "common/base/unix_socket.hpp"

namespace accelstat::allocations {
namespace {

/// Before each message: whether it is compressed, and its length.
constexpr std::size_t kPrefixSize = 5;
constexpr std::size_t kLargestAnswer = std::size_t{16} << 20;

/// What has come back for one call.
struct Answer {
  std::string data;
  std::string status;  ///< gRPC's, in decimal
  std::string why;
  bool is_complete = false;
};

Answer& answer_at(void* user_data) { return *static_cast<Answer*>(user_data); }

std::string_view text_at(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

int on_header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
              const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
              std::size_t value_size, std::uint8_t /*flags*/, void* answer) {
  const std::string_view text = text_at(value, value_size).substr(0, 200);
  if (text_at(name, name_size) == "grpc-status") answer_at(answer).status = text;
  if (text_at(name, name_size) == "grpc-message") answer_at(answer).why = text;
  return 0;
}

int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t /*stream*/,
            const std::uint8_t* data, std::size_t size, void* answer) {
  answer_at(answer).data += text_at(data, size);
  return 0;
}

int on_close(nghttp2_session* /*session*/, std::int32_t /*stream*/, std::uint32_t /*code*/,
             void* answer) {
  answer_at(answer).is_complete = true;
  return 0;
}

ssize_t write_empty_message(nghttp2_session* /*session*/, std::int32_t /*stream*/,
                            std::uint8_t* buffer, std::size_t room, std::uint32_t* flags,
                            nghttp2_data_source* /*source*/, void* /*answer*/) {
  if (room < kPrefixSize) return NGHTTP2_ERR_CALLBACK_FAILURE;
  std::memset(buffer, 0, kPrefixSize);
  *flags |= NGHTTP2_DATA_FLAG_EOF;
  return kPrefixSize;
}

using Http2Session = std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)>;

/// Null if there is no memory for it.
Http2Session begin_call(std::string_view method, Answer& answer) {
  nghttp2_session* session = nullptr;
  if (nghttp2_session_callbacks* calls = nullptr; nghttp2_session_callbacks_new(&calls) == 0) {
    nghttp2_session_callbacks_set_on_header_callback(calls, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(calls, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(calls, on_close);
    nghttp2_session_client_new(&session, calls, &answer);
    nghttp2_session_callbacks_del(calls);
  }
  if (session == nullptr) return {nullptr, nghttp2_session_del};

  std::array<std::pair<std::string, std::string>, 6> headers{{{":method", "POST"},
                                                              {":scheme", "http"},
                                                              {":path", std::string{method}},
                                                              {":authority", "localhost"},
                                                              {"content-type", "application/grpc"},
                                                              {"te", "trailers"}}};
  std::vector<nghttp2_nv> fields;
  fields.reserve(headers.size());
  for (auto& [name, value] : headers) {
    fields.push_back({reinterpret_cast<std::uint8_t*>(name.data()),
                      reinterpret_cast<std::uint8_t*>(value.data()), name.size(), value.size(), 0});
  }
  const nghttp2_data_provider body{{}, write_empty_message};
  nghttp2_submit_settings(session, 0, nullptr, 0);
  nghttp2_submit_request(session, nullptr, fields.data(), fields.size(), &body, nullptr);
  return {session, nghttp2_session_del};
}

Failure refuse_protocol() { return fail(Reason::corrupt, "its answer is not gRPC"); }

/// Our frames are few and small, so a socket that is full belongs to a server that does not read.
Result<void> send_frames(nghttp2_session* session, int socket) {
  const std::uint8_t* bytes = nullptr;
  for (ssize_t size = 0; (size = nghttp2_session_mem_send(session, &bytes)) != 0;) {
    if (size < 0) return refuse_protocol();
    if (::send(socket, bytes, static_cast<std::size_t>(size), MSG_NOSIGNAL | MSG_DONTWAIT) != size)
      return fail(Reason::failed, "it hung up, or reads nothing");
  }
  return {};
}

Result<void> receive_frames(nghttp2_session* session, int socket, Time deadline) {
  if (nghttp2_session_want_read(session) == 0) return refuse_protocol();
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  if (wait <= 0) return fail(Reason::failed, "it did not answer in time");
  pollfd readable{socket, POLLIN, 0};
  if (::poll(&readable, 1, static_cast<int>(wait)) <= 0) return {};
  std::array<std::uint8_t, 16384> buffer{};
  const ssize_t size = ::recv(socket, buffer.data(), buffer.size(), 0);
  if (size <= 0) return fail(Reason::failed, "it hung up before it had answered");
  if (nghttp2_session_mem_recv(session, buffer.data(), static_cast<std::size_t>(size)) < 0)
    return refuse_protocol();
  return {};
}

Result<std::string> message_in(const Answer& answer) {
  constexpr std::string_view kUnimplemented = "12";
  if (answer.status.empty()) return refuse_protocol();
  if (answer.status != "0") {
    return fail(answer.status == kUnimplemented ? Reason::unsupported : Reason::failed,
                "it answered with gRPC's status {}: {}", printable(answer.status),
                in_quotes(answer.why));
  }
  const auto* prefix = reinterpret_cast<const unsigned char*>(answer.data.data());
  const bool is_one_message =
      answer.data.size() >= kPrefixSize && prefix[0] == 0 &&
      boost::endian::load_big_u32(prefix + 1) == answer.data.size() - kPrefixSize;
  if (!is_one_message) return refuse_protocol();
  return answer.data.substr(kPrefixSize);
}

Result<std::string> exchange(int socket, std::string_view method, Time deadline) {
  Answer answer;
  const Http2Session session = begin_call(method, answer);
  if (!session) return fail(Reason::failed, "there is no memory for the call");
  while (!answer.is_complete) {
    const auto moved = send_frames(session.get(), socket).and_then([&] {
      return receive_frames(session.get(), socket, deadline);
    });
    if (!moved) return Failure{moved.error()};
    if (answer.data.size() > kLargestAnswer)
      return fail(Reason::corrupt, "its answer is larger than 16 MiB");
  }
  return message_in(answer);
}

}  // namespace

Result<std::string> call_grpc(const std::filesystem::path& socket, std::string_view method,
                              Time deadline) {
  const auto connection = connect_to(socket, 1);
  if (!connection) return Failure{connection.error()};
  auto message = exchange(connection->get(), method, deadline);
  if (!message) return fail_at(socket.native(), message.error());
  return message;
}

}  // namespace accelstat::allocations
