ingot_test(mlton_test DEPS ingot_mlton)
