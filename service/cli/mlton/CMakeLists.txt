# MLton's command line and front end, and ingot-mlton.
ingot_library(ingot_mlton DEPS ingot_command ingot_watch)

add_executable(ingot-mlton main.cc)
target_link_libraries(ingot-mlton PRIVATE ingot_mlton)
target_link_options(ingot-mlton PRIVATE -Wl,--gc-sections -Wl,--as-needed)
add_dependencies(ingot-mlton ingot)
