#include "collectors/dpa/device_list.hpp"

#include <array>
#include <chrono>
#include <mutex>
#include <optional>
#include <span>

#include "collectors/host/sysfs/pci_address.hpp"
#include "common/base/condition.hpp"

namespace accelstat::dpa {
namespace {

/// A lock that passes to a waiter once its holder has had it for too long.
class ExpiringLock {
 public:
  void take(const void* taker) {
    std::unique_lock lock{mutex_};
    while (holder_ != nullptr && std::chrono::steady_clock::now() < overdue_) {
      returned_.wait_until(lock, overdue_);
    }
    holder_ = taker;
    overdue_ = std::chrono::steady_clock::now() + std::chrono::seconds{2};
  }

  void give_back(const void* taker) {
    const std::lock_guard lock{mutex_};
    if (holder_ == taker) holder_ = nullptr;
    returned_.notify_all();
  }

 private:
  std::mutex mutex_;
  Condition returned_;
  const void* holder_ = nullptr;
  std::chrono::steady_clock::time_point overdue_;
};

ExpiringLock& list_lock() {
  static ExpiringLock& shared =
      *new ExpiringLock;  // never destroyed, as a stuck thread may outlive main()
  return shared;
}

}  // namespace

DeviceList::DeviceList(const Doca& doca) : doca_(doca) { list_lock().take(this); }

DeviceList::~DeviceList() {
  if (list_ != nullptr) doca_.devinfo_destroy_list(list_);
  list_lock().give_back(this);
}

Result<std::unique_ptr<DeviceList>> DeviceList::make(const Doca& doca) {
  std::unique_ptr<DeviceList> made{new DeviceList{doca}};
  Doca::DevInfo** list = nullptr;
  Doca::Count count = 0;
  const Status status = doca.devinfo_create_list(&list, &count);
  if (status == kNotFound) return made;  // no RDMA driver is loaded
  if (auto listed = doca.check("devinfo_create_list", status); !listed) {
    return Failure{listed.error()};
  }

  made->list_ = list;
  for (Doca::DevInfo* info : std::span{list, count}) {
    std::array<char, 32> text{};  // the call is given no size, and writes 13 bytes
    if (doca.devinfo_get_pci_addr_str(info, text.data()) != kSuccess) continue;
    if (const auto address = parse_pci_address(text.data())) {
      made->devices_[*address].push_back(info);
    }
  }
  return made;
}

Result<Doca::DevInfo*> DeviceList::find_capable(const std::string& address) const {
  const auto found = devices_.find(address);
  if (found == devices_.end()) {
    return fail(Reason::absent, "DOCA lists no device at {}; check that mlx5_core is bound to it",
                address);
  }
  std::optional<Error> refusal;
  for (Doca::DevInfo* info : found->second) {
    const auto capable = doca_.check("cap_is_supported", doca_.cap_is_supported(info));
    if (capable) return info;
    // A sub-function is only ever absent, so another answer is its parent's.
    if (!refusal || refusal->reason == Reason::absent) refusal = capable.error();
  }
  return Failure{refusal.value()};
}

}  // namespace accelstat::dpa
