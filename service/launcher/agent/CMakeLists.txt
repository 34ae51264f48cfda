# ingot-agent, which keeps a user's connection to the servers between compiles, and its client.
ingot_library(ingot_agent DEPS ingot_command ingot_launcher)

add_executable(ingot-agent agent_main.cc)
target_link_libraries(ingot-agent PRIVATE ingot_agent)
target_link_options(ingot-agent PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
