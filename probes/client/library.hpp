#pragma once

#include <dlfcn.h>

namespace accelstat::probes {

/// Null if it does not load.
inline void* open_library(const char* name, int flags = 0) {
  void* library = ::dlopen(name, RTLD_LAZY | flags);
  ::dlerror();  // NOLINT(concurrency-mt-unsafe): the program must not find our error there
  return library;
}

/// Null unless the program has loaded it.
inline void* loaded_library(const char* name) { return open_library(name, RTLD_NOLOAD); }

/// With no library, it looks in all that are global.
template <class Function>
bool bind(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(::dlsym(library, name));
  ::dlerror();  // NOLINT(concurrency-mt-unsafe)
  return function != nullptr;
}

}  // namespace accelstat::probes
