ingot_test(scheduler_test SOURCES server/scheduler_test.cc DEPS ingot_scheduler)
