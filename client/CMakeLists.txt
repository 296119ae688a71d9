levee_folder(client base PkgConfig::libpq PkgConfig::odbcinst Threads::Threads ${CMAKE_DL_LIBS})
