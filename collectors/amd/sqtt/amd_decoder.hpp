#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "collectors/amd/sqtt/summary.hpp"
#include "common/base/result.hpp"

namespace accelstat::sqtt {

/// AMD's rocprof-trace-decoder, loaded into this process. It can crash or hang on a bad trace, so
/// only a LibraryRun's child uses this.
class AmdDecoder {
 public:
  static Result<AmdDecoder> load(const std::filesystem::path& library);

  /// Appends to `notes` what the library has to say of the trace.
  Result<Summary> decode(std::span<char> trace, std::vector<std::string>& notes) const;

 private:
  AmdDecoder() = default;

  void* parse_data_ = nullptr;
  const char* (*info_string_)(int) = nullptr;
  const char* (*status_string_)(int) = nullptr;
};

}  // namespace accelstat::sqtt
