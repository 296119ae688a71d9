levee_folder(audit base PkgConfig::libcjson PkgConfig::libcrypto Threads::Threads)
