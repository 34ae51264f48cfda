# What compiled programs link. It is built for every target, as static archives in lib/ingot/TRIPLE/.

# Each target has a file stacks/TRIPLE.S.
file(GLOB INGOT_TRIPLES CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stacks stacks/*.S)
list(TRANSFORM INGOT_TRIPLES REPLACE "\\.S$" "")
set(INGOT_TRIPLES ${INGOT_TRIPLES} PARENT_SCOPE)

# ingot_runtime_archive(NAME SOURCES...): libNAME.a for each target. The CMake target of the host's
# archive is NAME, and that of another NAME-TRIPLE. In a source's name, TRIPLE is the target's.
function(ingot_runtime_archive name)
  foreach(triple IN LISTS INGOT_TRIPLES)
    set(target ${name})
    set(cross_options "")
    if(NOT triple STREQUAL CMAKE_LIBRARY_ARCHITECTURE)
      set(target ${name}-${triple})
      set(cross_options --target=${triple} -nostdlibinc
                        -isystem ${CMAKE_SYSROOT}/usr/${triple}/include)
    endif()
    string(REPLACE TRIPLE ${triple} sources "${ARGN}")
    add_library(${target} STATIC ${sources})
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_compile_options(${target} PRIVATE ${cross_options} -ffp-contract=off -ffunction-sections)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}
                               PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
                          ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ingot/${triple})
  endforeach()
endfunction()

add_library(ingot_runtime_headers INTERFACE)
target_include_directories(ingot_runtime_headers
                           INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

# Programs link one archive, and take from it only the parts that they use.
file(GLOB core CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     *.c gc/*.c stacks/*.c profile/*.c traps/*.c wasm/*.c wasi/*.c)
list(REMOVE_ITEM core main.c)
ingot_runtime_archive(ingot_runtime ${core} stacks/TRIPLE.S)
ingot_runtime_archive(ingot_main main.c)

# ingot_interpreted_library(NAME SOURCES...): a library for `ingot interp`, which stands in for the
# rest of the runtime.
function(ingot_interpreted_library name)
  set(root ${PROJECT_SOURCE_DIR}/runtime)
  add_library(${name} MODULE ${ARGN} ${root}/fail.c ${root}/interpreted/host.c)
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
  target_compile_options(${name} PRIVATE -ffp-contract=off)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR} ${root}/include)
  target_link_options(${name} PRIVATE -Wl,--no-undefined)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ingot)
endfunction()

file(GLOB wasm_sources CONFIGURE_DEPENDS wasm/*.c wasi/*.c)
ingot_interpreted_library(ingot_wasm_interpreted ${wasm_sources} traps/memories.c interpreted/wasm.c)

add_subdirectory(sml)
