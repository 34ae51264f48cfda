# The launcher for Clang, and ingot-thinlto.
ingot_library(ingot_clang_launcher EXCEPT driver.cc DEPS ingot_launcher)

# Apart, because `ingot` does not load Clang. Its headers take long to optimize.
ingot_library(ingot_clang_driver SOURCES driver.cc DEPS ingot_clang ingot_source_key)
target_compile_options(ingot_clang_driver PRIVATE -O1)

add_executable(ingot-thinlto thin_lto_main.cc)
ingot_version_in(thin_lto_main.cc)
target_compile_options(ingot-thinlto PRIVATE -O1)
target_link_libraries(ingot-thinlto PRIVATE ingot_agent ingot_clang_driver ingot_toolchains)
target_link_options(ingot-thinlto PRIVATE -Wl,--gc-sections)
add_dependencies(ingot-thinlto ingot-worker ingot-clang-worker)

add_subdirectory(front_end)
