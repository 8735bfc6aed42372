#include "collectors/cuda/xids.hpp"

#include "collectors/cuda/nvml_status.hpp"

namespace accelstat::nvml {

XidListener::~XidListener() {
  if (set_ != nullptr && api_.free_event_set != nullptr) api_.free_event_set(set_);
}

Result<void> XidListener::listen() {
  if (is_listening_) return {};
  if (set_ == nullptr) {
    if (auto made = ask(api_, "nvmlEventSetCreate", api_.make_event_set, &set_); !made) return made;
  }
  return ask(api_, "nvmlDeviceRegisterEvents", api_.register_events, gpu_, kXidEvents, set_)
      .map([this] { is_listening_ = true; });
}

Result<std::vector<std::uint64_t>> XidListener::take() {
  constexpr std::size_t kMostInPoll = 256;
  if (const auto listening = listen(); !listening) return Failure{listening.error()};
  if (api_.wait_for_event == nullptr)
    return Failure{
        ask(api_, "nvmlEventSetWait_v2", api_.wait_for_event, set_, nullptr, 0U).error()};
  std::vector<std::uint64_t> codes;
  Status status = kSuccess;
  while (status == kSuccess && codes.size() < kMostInPoll) {
    Event event{};
    status = api_.wait_for_event(set_, &event, 0);
    if (status == kSuccess) codes.push_back(event.xid);
  }
  if (status == kTimeout || !codes.empty()) return codes;
  return Failure{check(api_, "nvmlEventSetWait_v2", status).error()};
}

}  // namespace accelstat::nvml
