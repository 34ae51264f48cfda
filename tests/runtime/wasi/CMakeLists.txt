ingot_test(wasi_test DEPS ingot_runtime Threads::Threads)
