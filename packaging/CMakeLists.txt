install(TARGETS accelstat)
install(TARGETS accelstat-cuda accelstat-rocm DESTINATION lib/accelstat)

install(TARGETS ranges EXPORT accelstat)
install(DIRECTORY ../probes/ranges/include/ TYPE INCLUDE)
install(EXPORT accelstat NAMESPACE accelstat:: FILE accelstat-config.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/accelstat)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(accelstat-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/accelstat-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/accelstat)
# From the file's own place, as --prefix may differ from the one that was configured.
file(RELATIVE_PATH pc_to_lib ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(accelstat.pc.in accelstat.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/accelstat.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

install(FILES ../CHANGELOG.md ../LICENSE ../README.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(FILES accelstat.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ../systemd/accelstat.socket DESTINATION lib/systemd/system)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES ../config/accelstat.yaml helm/accelstat/files/rules.yaml
        helm/accelstat/files/dashboard.json ../systemd/dpa-rawio.conf
        DESTINATION ${share}/accelstat)
install(PROGRAMS slurm-prolog.sh DESTINATION ${share}/accelstat)
install(FILES completions/accelstat.bash DESTINATION ${share}/bash-completion/completions
        RENAME accelstat)
install(FILES completions/accelstat.zsh DESTINATION ${share}/zsh/site-functions RENAME _accelstat)
install(FILES completions/accelstat.fish DESTINATION ${share}/fish/vendor_completions.d)

configure_file(install_service.cmake.in install_service.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_service.cmake)
