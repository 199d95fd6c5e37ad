//! Every target, on the same damaged inputs in each run.

#[test]
fn bfv() {
    hushmath_decoders::bfv().test(1000);
}

#[test]
fn job() {
    hushmath_decoders::job().test(1000);
}

#[test]
fn join() {
    hushmath_decoders::join().test(500);
}

#[test]
fn mkbfv() {
    hushmath_decoders::mkbfv().test(500);
}

#[test]
fn network() {
    hushmath_decoders::network().test(1000);
}

#[test]
fn packed() {
    hushmath_decoders::packed().test(2000);
}

#[test]
fn pool() {
    hushmath_decoders::pool().test(60);
}

#[test]
fn records() {
    hushmath_decoders::records().test(1000);
}

#[test]
#[cfg(all(feature = "sgx", target_os = "linux", target_arch = "x86_64"))]
fn sgx() {
    hushmath_decoders::sgx().test(300);
}

#[test]
#[cfg(feature = "she")]
fn she() {
    hushmath_decoders::she().test(40);
}

#[test]
fn spdz() {
    hushmath_decoders::spdz().test(40);
}

#[test]
fn table() {
    hushmath_decoders::table().test(1000);
}

#[test]
#[cfg(feature = "tfhe")]
fn tfhe() {
    hushmath_decoders::tfhe().test(100);
    hushmath_decoders::tfhe_keys().test(6);
}

#[test]
fn twoparty() {
    hushmath_decoders::twoparty().test(16);
}

#[test]
fn workbook() {
    hushmath_decoders::workbook().test(300);
}
