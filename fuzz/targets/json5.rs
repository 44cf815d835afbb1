#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| statekeep::fuzzing::json5(input));
