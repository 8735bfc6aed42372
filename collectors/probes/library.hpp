#pragma once

#include <dlfcn.h>

#include <initializer_list>

namespace accelstat::probes {

/// The first of `names` that the program has loaded; else, with `may_load`, the first that loads.
inline void* find_library(std::initializer_list<const char*> names, bool may_load) {
  void* library = nullptr;
  for (const int only_if_loaded : {RTLD_NOLOAD, may_load ? 0 : RTLD_NOLOAD}) {
    for (const char* name : names) {
      if (library == nullptr) library = ::dlopen(name, RTLD_LAZY | only_if_loaded);
    }
  }
  ::dlerror();  // NOLINT(concurrency-mt-unsafe): the program must not find our error there
  return library;
}

/// With no library, it looks in all that are global.
template <class Function>
bool bind(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(::dlsym(library, name));
  ::dlerror();  // NOLINT(concurrency-mt-unsafe)
  return function != nullptr;
}

}  // namespace accelstat::probes
