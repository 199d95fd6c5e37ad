#![cfg_attr(fuzzing, no_main)]

hushmath_fuzz::fuzz!(hushmath_decoders::packed());
