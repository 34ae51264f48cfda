# ingot-front-end: Clang's driver and front end, with a record of all that they depend on.
# These files only call into Clang, and its headers take long to optimize.
add_compile_options(-O1)

add_executable(ingot-front-end hidden_checksums.cc machine_watch.cc main.cc parse.cc
               source_watcher.cc tripwire.cc)
target_link_libraries(ingot-front-end PRIVATE ingot_clang_driver seccomp)
target_link_options(ingot-front-end PRIVATE -Wl,--gc-sections)
