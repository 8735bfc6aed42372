#pragma once

#include <functional>
#include <string>
#include <utility>

#include "common/base/result.hpp"

namespace accelstat {

/// The address of a library's symbol, or null.
using FindSymbol = std::function<void*(const std::string&)>;

/// Loads a vendor's library for good, as its threads may outlast us. Fails with Reason::absent only
/// if the file itself is not there. The message is the loader's.
Result<FindSymbol> load_library(const std::string& file);

/// Fills a table of calls, and remembers what is lacking.
class Binder {
 public:
  explicit Binder(FindSymbol find) : find_(std::move(find)) {}

  template <class Call>
  void optional(Call*& call, const std::string& symbol) const {
    call = reinterpret_cast<Call*>(find_(symbol));
  }

  template <class Call>
  void required(Call*& call, const std::string& symbol) {
    optional(call, symbol);
    if (call == nullptr && missing_.empty()) missing_ = symbol;
  }

  /// The first required symbol that was not found; empty if all were.
  [[nodiscard]] const std::string& missing() const { return missing_; }

 private:
  FindSymbol find_;
  std::string missing_;
};

}  // namespace accelstat
