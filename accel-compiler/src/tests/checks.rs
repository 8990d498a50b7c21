//! The printer, the verifier and the interpreter themselves. A check that finds nothing proves nothing, so
//! here they are given IR that has been broken on purpose.

use super::plan;
use crate::check::{Checker, Coverage, Overflow, Source};
use crate::ir::{Binary, Function, Kernel, Op, Operator, ParOp, State, Stmt, Storage};

const SUM: &str = "fn f(a: &[i32], out: &mut [i32], n: usize) -> i32 {
    let mut s = 0;
    for i in 0..n { out[i] += a[i]; s += a[i]; }
    s
}";
const SHIFT: &str = "fn f(a: &mut [i32], k: usize, n: usize) {
    for i in 0..n { a[i * k] = a[i * k] * 2 + i as i32; }
}";
const GATHER: &str = "fn f(a: &mut [u8], table: &[u8]) {
    for i in 0..a.len() { a[i] = table[a[i] as usize * 3]; }
}";

fn iteration(kernel: &mut Kernel) -> &mut Vec<Stmt> {
    let Some(Stmt::For(each)) = kernel.nest.body.last_mut() else { panic!("it has no loop") };
    &mut each.body
}

#[test]
fn two_spellings_print_the_same() {
    let [by_index, by_iterator] = [
        "for i in 0..a.len() { let twice = a[i] * 2; a[i] = twice; }",
        "a.iter_mut().for_each(|x| *x *= 2);",
    ]
    .map(|body| plan(&format!("fn f(a: &mut [i32]) {{ {body} }}"), Overflow::Wraps))
    .map(|function| function.kernels[0].nest.text(&function.kernels[0].fast.body, &|_| None));
    assert_eq!(by_index, "for i0 in 0..a.len()\n    a[i0] = a[i0] * 2\n");
    assert_eq!(by_iterator, by_index);
}

#[test]
fn a_load_is_not_printed_after_a_store_that_changes_it() {
    let source = "fn f(a: &mut [i32], b: &mut [i32]) {
        for (x, y) in a.iter_mut().zip(b) { let old = *x; *x = *y; *y = old; }
    }";
    let text = plan(source, Overflow::Wraps).kernels[0].nest.to_string();
    assert!(text.ends_with("%0 = a[i0]\n    a[i0] = b[i0]\n    b[i0] = %0\n"), "{text}");
}

#[test]
fn the_verifier_finds_broken_rules() {
    type Damage = fn(&mut Function);
    let cases: [(&str, Damage); 8] = [
        ("out of its scope", |f| {
            iteration(&mut f.kernels[0]).retain(|statement| !matches!(statement, Stmt::Let(_)))
        }),
        ("defined twice", |f| iteration(&mut f.kernels[0]).extend_from_within(..)),
        ("varies in another loop", |f| {
            f.kernels[0].nest.values.values_mut().for_each(|value| value.varies_in = None)
        }),
        ("wrong types", |f| {
            f.kernels[0].nest.arrays.values_mut().for_each(|it| it.element = it.element.unsigned())
        }),
        ("forbids an access", |f| {
            f.kernels[0].nest.arrays.values_mut().for_each(|it| it.storage = Storage::Unused)
        }),
        ("stands outside it", |f| {
            let label = f.kernels[0].dimensions[0].label;
            f.kernels[0].nest.body.insert(0, Stmt::Break(label));
        }),
        ("threads race for `s`", |f| f.kernels[0].op = ParOp::Map),
        ("its state does not fit", |f| f.states[0] = State::Waiting),
    ];
    for (words, damage) in cases {
        let mut function = plan(SUM, Overflow::Wraps);
        damage(&mut function);
        let problem = function.verify().expect_err(words);
        assert!(problem.contains(words), "{problem}, and not: {words}");
    }
}

#[test]
fn the_interpreter_names_the_pass_that_goes_wrong() {
    type Damage = fn(&mut Kernel);
    let cases: [(&str, &str, &str, Damage); 6] = [
        (SHIFT, "parallelise", "of `a` is", |kernel| kernel.launch.required.clear()),
        (SUM, "parallelise", "of `s` is", |kernel| {
            let ParOp::Reduce(all) = &mut kernel.op else { panic!("it has no reduction") };
            all[0].operator = Operator::Plain(Binary::Max);
        }),
        (SUM, "locality", "element", |kernel| {
            for value in kernel.nest.values.values_mut() {
                if let Op::Binary(op @ Binary::Add, ..) = &mut value.op {
                    *op = Binary::Xor;
                }
            }
        }),
        (SUM, "version", "has no element", |kernel| kernel.launch.assumed.clear()),
        (GATHER, "version", "in the second run", |kernel| {
            kernel.fast.kept.clear();
            kernel.checked.iter_mut().for_each(|variant| variant.kept.clear());
        }),
        (SUM, "version", "misses Fault(Overflow", |kernel| {
            let ParOp::Reduce(all) = &mut kernel.op else { panic!("it has no reduction") };
            all.retain(|found| found.tally.is_none());
        }),
    ];
    for (text, broken, words, damage) in cases {
        let overflow = if words.contains("Overflow") { Overflow::Panics } else { Overflow::Wraps };
        let (mut checker, mut coverage) = (Checker::new(0, 120), Coverage::default());
        let compiled = Source { text, overflow }.compile(&mut |_, pass, function| {
            let mut function = function.clone();
            function.kernels.iter_mut().filter(|_| pass == broken).for_each(damage);
            checker.observe(pass, &function, &mut coverage)
        });
        let failure = compiled.err().unwrap_or_else(|| panic!("nothing says: {words}"));
        assert!(failure.pass == broken && failure.problem.contains(words), "{failure}");
    }
}
