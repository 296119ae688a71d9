levee_folder(translator wire policy PkgConfig::odbc PkgConfig::odbcinst PkgConfig::libpq
             PkgConfig::libssl PkgConfig::libcrypto PkgConfig::sqlite3 Threads::Threads
             ${CMAKE_DL_LIBS})

# Only libmariadb's headers: its functions are looked up in the copy that is loaded to connect.
pkg_check_modules(libmariadb REQUIRED QUIET libmariadb)
target_include_directories(translator SYSTEM PUBLIC ${libmariadb_INCLUDE_DIRS})
target_link_options(translator INTERFACE LINKER:--export-dynamic-symbol=mysql_real_connect)
