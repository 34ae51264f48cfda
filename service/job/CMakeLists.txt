# One compile: reading, passes, units and merging, with no cache, file or network.
ingot_library(ingot_job EXCEPT job_heap.cc
              DEPS ingot_api ingot_direct ingot_driver ingot_formats ingot_units ingot_worker_pool)

add_executable(ingot-job job_heap.cc job_main.cc)
# mimalloc takes an eighth off the time of the readers and passes.
target_link_libraries(ingot-job PRIVATE ingot_job ingot_fork_server mimalloc)
# Every library and every relocated page adds to the cost of a fork.
target_link_options(ingot-job PRIVATE -Wl,--gc-sections -Wl,-z,now)
