cleanfold_library(hub PROFILE plain
  SOURCES address.cpp cache.cpp client.cpp environment.cpp http.cpp hub.cpp
  PUBLIC cleanfold_base
  PRIVATE CURL::libcurl)
