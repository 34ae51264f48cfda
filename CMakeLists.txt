cmake_minimum_required(VERSION 3.25)

set(CMAKE_C_COMPILER clang-22 CACHE STRING "C compiler")
set(CMAKE_CXX_COMPILER clang++-22 CACHE STRING "C++ compiler")
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "C flags of a release build")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "C++ flags of a release build")
project(Ingot VERSION 0.1.0 LANGUAGES C CXX ASM)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Werror)
add_link_options(-fuse-ld=lld -Wl,--build-id=sha1 -Wl,--as-needed)

find_package(absl REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# ingot_library(NAME SOURCES ... DEPS ...): one layer of the architecture. Includes are written
# from the repository's root, so the link dependencies are what keeps the layers apart.
function(ingot_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPS")
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC ${arg_DEPS})
endfunction()

# ingot_add_subdirectories(DIR ...): adds those of the folders that have a build file.
function(ingot_add_subdirectories)
  foreach(folder IN LISTS ARGN)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()

ingot_add_subdirectories(
  protos
  pipeline/ir
  pipeline/formats/ssa2
  pipeline/formats
  pipeline/analysis
  pipeline/passes
  pipeline/driver
  runtime
  codegen
  service/cache
  service/server
  service/client
  service/prof
  bench
  deploy)

option(INGOT_BUILD_TESTS "Build the tests" OFF)
if(INGOT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
