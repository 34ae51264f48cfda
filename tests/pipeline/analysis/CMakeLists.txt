ingot_test(analysis_test SOURCES analysis_test.cc DEPS ingot_analysis ingot_formats)
