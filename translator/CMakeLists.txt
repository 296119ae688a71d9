levee_folder(translator wire policy PkgConfig::odbc PkgConfig::odbcinst PkgConfig::libpq
             PkgConfig::libssl PkgConfig::sqlite3 Threads::Threads ${CMAKE_DL_LIBS})
