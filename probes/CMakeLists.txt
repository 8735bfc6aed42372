add_subdirectory(ranges)

# The GPU probes load into other people's programs, on other distributions. So they take none of the
# build's sanitizers, and need only a C library.
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "")
set_property(DIRECTORY PROPERTY LINK_OPTIONS "")
set(CMAKE_UNITY_BUILD OFF)

foreach(stub IN ITEMS dl.2 pthread.0)
  string(REPLACE . ";" parts ${stub})
  list(POP_FRONT parts name version)
  add_library(old_${name} SHARED client/old_glibc.cpp)
  set_target_properties(old_${name} PROPERTIES NO_SONAME ON)
  target_compile_options(old_${name} PRIVATE -fno-builtin)
  target_link_options(old_${name} PRIVATE -nostdlib LINKER:-soname,lib${name}.so.${version})
endforeach()
target_compile_definitions(old_dl PRIVATE IS_LIBDL)

function(accelstat_probe name)
  add_library(accelstat-${name} MODULE ../common/base/guarded_descriptor.cpp client/link.cpp
              client/reporter.cpp ${ARGN})
  target_include_directories(accelstat-${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(accelstat-${name} PRIVATE -O2 -fno-exceptions -fno-rtti
                         -U_GLIBCXX_ASSERTIONS)
  # Its thread never ends, so it must never be unloaded.
  target_link_options(accelstat-${name} PRIVATE -nodefaultlibs LINKER:-z,nodelete,-z,defs
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/client/exports.map)
  target_link_libraries(accelstat-${name} PRIVATE old_dl old_pthread c gcc)
  set_target_properties(accelstat-${name} PROPERTIES CXX_VISIBILITY_PRESET hidden
                        SKIP_BUILD_RPATH ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  accelstat_strict(accelstat-${name})
endfunction()

accelstat_probe(rocm rocm/probe.cpp rocm/trace_grant.cpp)
accelstat_probe(cuda cuda/probe.cpp cuda/cupti_library.cpp)
