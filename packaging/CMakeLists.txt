# Installation and the Debian package.
install(TARGETS levee)
# `levee odbc-setup` looks for it here, relative to the binary.
install(TARGETS leveeodbc LIBRARY DESTINATION lib/levee)
install(FILES levee.service DESTINATION lib/systemd/system)
install(FILES levee.bash RENAME levee
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ../LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

add_custom_command(OUTPUT levee.1.gz DEPENDS levee.1
                   COMMAND gzip -9n < ${CMAKE_CURRENT_SOURCE_DIR}/levee.1 > levee.1.gz)
add_custom_target(manual ALL DEPENDS levee.1.gz)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/levee.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Levee project")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Agents connect by alias, with PostgreSQL clients, ODBC or MCP, and hold no password.
Levee checks each statement against a policy, records it, and caps its result.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libmariadb3, libsqliteodbc, odbc-mariadb, postgresql-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libsecret-tools, odbc-postgresql, unixodbc")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
