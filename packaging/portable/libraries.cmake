# Our libraries from Debian 12's unpacked packages, under the names that find_package() would give.
# Debian's shared libraries need its glibc, so these are archives or headers wherever that is possible.
set(include ${ACCELSTAT_PORTABLE_LIBRARIES}/usr/include)
set(lib ${ACCELSTAT_PORTABLE_LIBRARIES}/usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
include_directories(SYSTEM ${include} ${include}/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
set(drm_INCLUDE_DIRS ${include}/libdrm)
set(tracecmd_INCLUDE_DIRS ${include}/trace-cmd)

# A vendor's library must not bind to our OpenSSL, nor a workload to anything that we link.
add_link_options(LINKER:--exclude-libs,ALL LINKER:--as-needed)

add_library(newer_glibc STATIC ${CMAKE_CURRENT_LIST_DIR}/newer_glibc.cpp)
set_target_properties(newer_glibc PROPERTIES POSITION_INDEPENDENT_CODE ON)

function(portable_library target)
  add_library(${target} INTERFACE IMPORTED)
  list(TRANSFORM ARGN PREPEND ${lib}/lib)
  target_link_libraries(${target} INTERFACE ${ARGN})
  if(ARGN)
    target_link_libraries(${target} INTERFACE newer_glibc Threads::Threads ${CMAKE_DL_LIBS})
  endif()
endfunction()

foreach(header_only Boost::headers CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog
        tl::expected)
  portable_library(${header_only})
endforeach()
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
# GCC 14 warns falsely of fmt 9's big integers.
target_compile_options(fmt::fmt INTERFACE -Wno-array-bounds -Wno-stringop-overflow)
target_compile_definitions(spdlog::spdlog INTERFACE SPDLOG_FMT_EXTERNAL)

portable_library(OpenSSL::SSL ssl.a crypto.a)
portable_library(pugixml::pugixml pugixml.a)
portable_library(PkgConfig::crypt crypt.a)
portable_library(PkgConfig::deflate deflate.a)
portable_library(PkgConfig::nghttp2 nghttp2.a)
portable_library(PkgConfig::yaml yaml-cpp.a)
portable_library(PkgConfig::tracing tracefs.a traceevent.a)
target_include_directories(PkgConfig::tracing INTERFACE ${include}/traceevent ${include}/tracefs)

# It has no archive, so it is carried, and with it the compiler's C++ library. Workloads never see
# that folder. An RPATH keeps an older C++ library on LD_LIBRARY_PATH from being taken for ours.
portable_library(PkgConfig::prometheus prometheus-cpp-core.so)
set(carried lib/accelstat/daemon)
file(REAL_PATH ${lib}/libprometheus-cpp-core.so file)
install(FILES ${file} DESTINATION ${carried} RENAME libprometheus-cpp-core.so.1.0)
foreach(name libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name} OUTPUT_VARIABLE file
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH ${file} file)
  install(FILES ${file} DESTINATION ${carried} RENAME ${name})
endforeach()
