//! Host code through its passes. Every function here is also verified after each.

use super::{Overflow, Source, plan};
use crate::analysis::host::verify;
use crate::ir::Function;
use crate::ir::host::Op;
use insta::assert_snapshot;

const SIMULATE: &str = "fn simulate(u: &mut Vec<f32>, steps: usize) -> f32 {
    let mut next = vec![0.0; u.len()];
    let mut log = vec![0.0; steps];
    for step in 0..steps {
        for i in 1..u.len() {
            next[i] = u[i - 1];
        }
        std::mem::swap(u, &mut next);
        log[step] = u[9];
        println!(\"{step}\");
    }
    u.rotate_left(1);
    u[0] + log[0]
}";

/// Its transfers, outside launches and plain copies.
fn transfers(body: &str) -> Vec<String> {
    fn gather(function: &Function, statement: &crate::ir::host::Stmt, found: &mut Vec<String>) {
        let parts = match statement.op {
            Op::ToHost(_) | Op::Invalidate(_) => return found.push(function.host.line(statement)),
            Op::Launch(_) => &[],
            Op::VersionedLoop { .. } | Op::VersionedCall(_) => &statement.parts[..1],
            _ => &statement.parts[..],
        };
        parts.iter().for_each(|part| gather(function, part, found));
    }
    let launch = "for i in 0..a.len() { a[i] += 1; }";
    let body = body.replace("WRITE", launch).replace("READ", "let _s: u32 = a.iter().sum();");
    let source = format!(
        "fn see(a: &[u32]) {{ println!(\"{{a:?}}\"); }} fn change(a: &mut [u32]) {{ a.sort(); }}
         fn f(mut a: Vec<u32>, c: bool) {{ {body} }}"
    );
    let (function, mut found) = (plan(&source, Overflow::Wraps), Vec::new());
    assert!(!function.kernels.is_empty());
    gather(&function, &function.host.body, &mut found);
    found
}

#[test]
fn a_time_loop() {
    assert_snapshot!("host_simulate", plan(SIMULATE, Overflow::Wraps).host);
}

#[test]
fn a_transfer_stands_only_where_some_path_needs_it() {
    let (to_host, invalidate) = ("to host a", "invalidate a");
    for (body, expected) in [
        ("change(&mut a); see(&a); WRITE", &[][..]),
        ("WRITE see(&a); see(&a); change(&mut a); change(&mut a);", &[to_host, invalidate]),
        ("READ see(&a); change(&mut a);", &[invalidate]),
        ("if c { WRITE } else { see(&a); } see(&a);", &[to_host]),
        ("WRITE if c { see(&a); } else { change(&mut a); } see(&a);", &[to_host, invalidate]),
        ("WRITE if c { see(&a); } see(&a);", &[to_host, to_host]),
        ("while c { see(&a); WRITE }", &[to_host]),
        ("while c { WRITE see(&a); } see(&a);", &[to_host]),
        ("while c { WRITE if c { break; } see(&a); } see(&a);", &[to_host, to_host]),
        ("while c { see(&a); WRITE if c { continue; } see(&a); }", &[to_host, to_host]),
        ("'out: { WRITE if c { break 'out; } see(&a); } see(&a);", &[to_host, to_host]),
        ("WRITE #[cfg(unknown)] see(&a); see(&a);", &[invalidate, to_host]),
    ] {
        assert_eq!(transfers(body), expected, "{body}");
    }
}

#[test]
fn the_verifier_misses_no_transfer_that_is_taken_out() {
    let whole = plan(SIMULATE, Overflow::Wraps);
    let count = whole.host.body.all().filter(|it| matches!(it.op, Op::Invalidate(_))).count();
    assert_eq!(count, 3);
    for removed in 0..count {
        let (mut function, mut seen) = (whole.clone(), 0);
        function.host.body.walk(&mut |statement| {
            if let Op::Invalidate(places) = &mut statement.op {
                places.retain(|_| seen != removed);
                seen += 1;
            }
        });
        assert!(verify::host(&function).is_err(), "without number {removed}");
    }
}

#[test]
fn an_inner_loop_gets_a_standby_kernel_only_where_a_refusal_is_plausible() {
    for (statement, kernels) in [
        ("a[y * w + x] += 1", 1),
        ("a[y * pitch + x] = 1", 1),
        ("a[(y * w + x) * 3 + 1] = a[(y * w + x) * 3]", 1),
        ("a[y * pitch + x] += 1", 2),
        ("a[(y + lag) * w + x] = a[y * w + x] / 2", 2),
    ] {
        let source = format!(
            "fn f(a: &mut [u32], w: usize, h: usize, pitch: usize, lag: usize) {{
                for y in 0..h {{ for x in 0..w {{ {statement}; }} }}
            }}"
        );
        let function = plan(&source, Overflow::Wraps);
        assert_eq!(
            (function.kernels[0].origin.position, function.kernels.len()),
            (0, kernels),
            "{statement}"
        );
    }
}

/// Naming it would break a program of the 2021 edition, where that temporary outlives the block.
#[test]
fn a_vec_that_a_tail_may_still_borrow_stays_a_temporary() {
    let is_named = |tail: &str| {
        let text = format!(
            "#[accel::kernels] fn doubled(x: &[f32]) -> Vec<f32> {{ x.iter().map(|x| x + x).collect() }}
            #[accel::kernels] fn f(x: &[f32]) {{ let it = {{ {tail} }}; }}"
        );
        let mut listing = String::new();
        let source = Source { text: &text, overflow: Overflow::Wraps };
        assert!(source.print(|_, ir| listing += ir).is_ok());
        listing.contains("_doubled_1")
    };
    assert!(is_named("doubled(x).iter().sum::<f32>()"));
    assert!(!is_named("doubled(x).iter()"));
    assert!(!is_named("doubled(x).drain(..).next()"));
}
