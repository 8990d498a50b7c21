//! `ACCEL_PROFILE=FILE.html`. `scripts/test-page` opens these pages in a browser.

use crate::assert_contains;
use crate::child::isolated;
use crate::kernels::{count, nearly_distinct, ripples, scale};

fn path(name: &str) -> String {
    format!("{}/{name}.html", env!("CARGO_TARGET_TMPDIR"))
}

fn page_of(name: &str, variable: (&str, &str), body: impl FnOnce()) -> Option<String> {
    let _ = std::fs::remove_file(path(name));
    isolated(&[("ACCEL_PROFILE", &path(name)), variable], body)?;
    Some(std::fs::read_to_string(path(name)).unwrap())
}

#[inline(never)]
fn decode() {
    let (mut values, weights) = (vec![1.0; 100_000], vec![1.5; 100_000]);
    for _ in 0..40 {
        scale(&mut values, &weights);
    }
}

#[test]
fn the_page_has_advice_timestamps_and_the_source_as_text() {
    let Some(page) = page_of("profile", ("ACCEL_TARGET", "gpu"), decode) else { return };
    assert_contains(&page, "<code>weights</code> went up 40 times unchanged (15.3 MiB");
    assert_contains(&page, "<code>values</code> went up 40 times (");
    assert_contains(&page, "annotate the caller, <code>decode</code>");
    assert_contains(&page, "<td>line 5 on the GPU</td><td>40</td>");
    assert_contains(&page, "GB/s");
    assert_contains(&page, "timed by the GPU's timestamps");
    assert_eq!(page.matches("<rect class=\"lane4\"").count() % 40, 0);
    assert_contains(&page, "kernel, 1-D; reads <code>weights</code>");
    assert_contains(&page, "&lt;script&gt;alert(&quot;&amp;amp;&quot;)&lt;/script&gt;");
    assert!(!page.contains("<script") && !page.contains("://"));
}

#[test]
fn under_compare_it_has_heat_maps() {
    let page = page_of("compare", ("ACCEL_COMPARE", "1"), || {
        ripples(&mut vec![0.0; 200 * 150], 200, 150);
        count(&mut [0; 1000], &nearly_distinct());
    });
    let Some(page) = page else { return };
    assert_eq!(page.matches("<img ").count(), 6);
    assert_contains(&page, "picture as expected, in rows of 200");
    assert_contains(&page, "has a mismatch: <code>unsafe(independent)</code> is false");
}

#[test]
fn a_long_run_makes_a_small_page() {
    let run = || (0..50_000).for_each(|_| scale(&mut [1.0], &[1.0]));
    let Some(page) = page_of("long", ("ACCEL_TARGET", "seq"), run) else { return };
    assert_contains(&page, "<td>line 5 as written</td><td>50000</td>");
    assert!(page.len() < 1 << 20, "{}", page.len());
}

#[test]
fn an_unwritable_page_gets_a_warning() {
    let run = || scale(&mut [1.0], &[1.0]);
    if let Some(stderr) = isolated(&[("ACCEL_PROFILE", &path("missing/page"))], run) {
        assert_contains(&stderr, "accel: warning: cannot write the profile to");
    }
}
