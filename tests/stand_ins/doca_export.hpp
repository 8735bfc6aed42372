#pragma once

#include "collectors/simulated/doca_library.hpp"

/// Exports the simulator's call of this name. dlsym() asks the resolver, so no type is restated.
#define EXPORT_SIMULATED(name)                                                           \
  extern "C" auto resolve_##name()->void (*)() {                                         \
    return reinterpret_cast<void (*)()>(accelstat::simulated::doca::find_symbol(#name)); \
  }                                                                                      \
  extern "C" [[gnu::ifunc("resolve_" #name)]] void name()
