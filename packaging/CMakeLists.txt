install(TARGETS accelstat)
install(TARGETS accelstat-cuda accelstat-rocm DESTINATION lib/accelstat)
install(FILES ../LICENSE ../README.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(FILES accelstat.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ../systemd/accelstat.socket DESTINATION lib/systemd/system)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES ../config/accelstat.yaml helm/accelstat/files/rules.yaml grafana/dashboard.json
        DESTINATION ${share}/accelstat)
install(FILES completions/accelstat.bash DESTINATION ${share}/bash-completion/completions
        RENAME accelstat)
install(FILES completions/accelstat.zsh DESTINATION ${share}/zsh/site-functions RENAME _accelstat)
install(FILES completions/accelstat.fish DESTINATION ${share}/fish/vendor_completions.d)

configure_file(install_service.cmake.in install_service.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_service.cmake)
