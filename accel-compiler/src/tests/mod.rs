//! Tests that go through several stages.
