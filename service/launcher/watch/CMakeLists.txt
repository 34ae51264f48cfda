# Runs any compiler here, and records all that it depends on.
ingot_library(ingot_watch DEPS ingot_launcher -l:libseccomp.a)

add_library(ingot_variables MODULE variables.c)
target_compile_definitions(ingot_variables PRIVATE _GNU_SOURCE)
target_include_directories(ingot_variables PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(ingot_variables PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ingot)
add_dependencies(ingot_watch ingot_variables)
