//! Each compile error that the attribute can give. `TRYBUILD=overwrite` records new wording.

#[test]
fn diagnostics() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
