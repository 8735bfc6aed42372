#pragma once

#include <pthread.h>

#include <filesystem>
#include <memory>

#include "common/base/result.hpp"

namespace accelstat::simulated {

/// The base of a device that several processes share. It must be plain data that begins as zeros.
class Lockable {
 public:
  /// A new one, or with a file the one that all who give that file share.
  template <class Device>
  static Result<std::shared_ptr<Device>> map(const std::filesystem::path& file) {
    return map_bytes(file, sizeof(Device)).map([](const std::shared_ptr<Lockable>& memory) {
      return std::static_pointer_cast<Device>(memory);
    });
  }

  void lock();
  void unlock();

 private:
  static Result<std::shared_ptr<Lockable>> map_bytes(const std::filesystem::path& file,
                                                     std::size_t size);

  pthread_mutex_t mutex_;
};

}  // namespace accelstat::simulated
