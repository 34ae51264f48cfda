# Runs any compiler here, and records all that it depends on.
ingot_library(ingot_watch DEPS ingot_launcher -l:libseccomp.a)

add_library(ingot_reporter MODULE reporter.c)
target_compile_definitions(ingot_reporter PRIVATE _GNU_SOURCE)
target_include_directories(ingot_reporter PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(ingot_reporter PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ingot)
add_dependencies(ingot_watch ingot_reporter)
