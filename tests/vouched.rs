//! `unsafe(independent)`, apart from the tests that forbid unsafe code.

mod support;

#[accel::kernels]
fn permute(to: &mut [usize], order: &[usize]) {
    // SAFETY: `order` is a permutation.
    #[accel(parallel, unsafe(independent))]
    for (i, &place) in order.iter().enumerate() {
        to[place] = i;
    }
}

#[test]
fn a_permutation_is_scattered_in_parallel() {
    let order: Vec<_> = (0..1009).map(|i| i * 31 % 1009).collect();
    let inverse = support::same_on_all_targets(&["permute"], || {
        let mut to = vec![0; order.len()];
        permute(&mut to, &order);
        to
    });
    assert_eq!(inverse[62], 2);
}
