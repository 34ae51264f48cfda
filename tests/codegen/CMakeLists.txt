ingot_test(sandbox_test SOURCES sandbox_test.cc DEPS ingot_sandbox)
