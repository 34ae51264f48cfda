# LLVM and Clang, for the folders below and the launcher. Neither ingot nor ingotd links them.
set(INGOT_LLVM_PREFIX /usr/lib/llvm-22 CACHE PATH "Where LLVM is installed")
find_library(INGOT_LLVM_LIBRARY LLVM PATHS ${INGOT_LLVM_PREFIX}/lib NO_DEFAULT_PATH REQUIRED)
find_library(INGOT_CLANG_LIBRARY clang-cpp PATHS ${INGOT_LLVM_PREFIX}/lib NO_DEFAULT_PATH REQUIRED)
add_library(ingot_llvm INTERFACE)
target_include_directories(ingot_llvm SYSTEM INTERFACE ${CMAKE_SYSROOT}${INGOT_LLVM_PREFIX}/include)
target_link_libraries(ingot_llvm INTERFACE ${INGOT_LLVM_LIBRARY})

add_library(ingot_clang_library INTERFACE)
target_link_libraries(ingot_clang_library INTERFACE ${INGOT_CLANG_LIBRARY} ingot_llvm)

foreach(folder IN ITEMS target units direct worker llvm clang)
  add_subdirectory(${folder})
endforeach()
