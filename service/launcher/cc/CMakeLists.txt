# One run of the launcher, and ingot-cc.
ingot_library(ingot_cc DEPS ingot_agent ingot_clang_launcher ingot_toolchains)

# A hit takes about as long as `ingot` needs to start. So this links no gRPC, loads only the C
# library, and has no addresses to relocate. The linker takes each symbol from the first library
# that has it.
add_executable(ingot-cc main.cc)
target_link_libraries(ingot-cc PRIVATE ingot_cc)
target_link_options(ingot-cc PRIVATE -l:libcrypto.a -no-pie -static-libstdc++ -static-libgcc
                    -Wl,--gc-sections)
add_dependencies(ingot-cc ingot ingot-agent)
