#include "common/base/library.hpp"

#include <dlfcn.h>

namespace accelstat {

Result<FindSymbol> load_library(const std::string& file) {
  if (void* library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_NODELETE)) {
    return [library](const std::string& symbol) { return ::dlsym(library, symbol.c_str()); };
  }
  const std::string why = ::dlerror();  // NOLINT(concurrency-mt-unsafe): per thread in glibc
  const bool is_absent = why.starts_with(file + ": cannot open shared object file: No such");
  return fail(is_absent ? Reason::absent : Reason::failed, "{}", why);
}

}  // namespace accelstat
