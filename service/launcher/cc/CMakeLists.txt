# One run of the launcher, and ingot-cc.
ingot_library(ingot_cc DEPS ingot_agent ingot_clang_launcher ingot_toolchains)

# A hit takes less time than `ingot` needs to start. So this links no gRPC, loads no library, and
# has no addresses to relocate. The sanitizers need the loader.
add_executable(ingot-cc main.cc)
target_link_libraries(ingot-cc PRIVATE ingot_cc)
target_link_options(ingot-cc PRIVATE $<$<NOT:$<BOOL:${INGOT_INSTRUMENT}>>:-static> -Wl,--gc-sections)
add_dependencies(ingot-cc ingot ingot-agent)
