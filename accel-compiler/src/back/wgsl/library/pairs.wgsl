// A pair is the unevaluated sum x + y of a value and its error, good to nearly twice the precision.
// Nothing here depends on whether `fma` fuses. Steps are hidden, because where floats cannot be
// marked a compiler would cancel the errors to zero.

// The exact sum, given that `large` is zero or has no smaller an exponent than `small`.
fn rs_ordered_sum_FLOAT(large: FLOAT, small: FLOAT) -> vec2<FLOAT> {
    let sum = rs_hide_FLOAT(large + small);
    return vec2(sum, rs_hide_FLOAT(large - sum) + small);
}

fn rs_exact_sum_FLOAT(a: FLOAT, b: FLOAT) -> vec2<FLOAT> {
    let sum = rs_hide_FLOAT(a + b);
    let from_b = rs_hide_FLOAT(sum - a);
    let from_a = rs_hide_FLOAT(sum - from_b);
    return vec2(sum, rs_hide_FLOAT(a - from_a) + rs_hide_FLOAT(b - from_b));
}

// Two parts of half the digits each, whose products need no rounding.
fn rs_halves_FLOAT(x: FLOAT) -> vec2<FLOAT> {
    const TAIL = FRACTION / 2 + 1;
    let head = bitcast<FLOAT>((bitcast<UINT>(x) >> TAIL) << TAIL);
    return vec2(head, rs_hide_FLOAT(x - head));
}

fn rs_exact_product_FLOAT(a: FLOAT, b: FLOAT) -> vec2<FLOAT> {
    let product = rs_hide_FLOAT(a * b);
    let p = rs_halves_FLOAT(a);
    let q = rs_halves_FLOAT(b);
    let error = rs_hide_FLOAT(fma(p.y, q.x, rs_hide_FLOAT(fma(p.x, q.x, -product))));
    return vec2(product, fma(p.y, q.y, rs_hide_FLOAT(fma(p.x, q.y, error))));
}

fn rs_pair_times_FLOAT(a: vec2<FLOAT>, b: FLOAT) -> vec2<FLOAT> {
    let product = rs_exact_product_FLOAT(a.x, b);
    return vec2(product.x, fma(a.y, b, product.y));
}

fn rs_pair_product_FLOAT(a: vec2<FLOAT>, b: vec2<FLOAT>) -> vec2<FLOAT> {
    let product = rs_pair_times_FLOAT(a, b.x);
    return vec2(product.x, fma(a.x, b.y, product.y));
}

fn rs_pair_quotient_FLOAT(a: vec2<FLOAT>, b: vec2<FLOAT>) -> vec2<FLOAT> {
    let reciprocal = 1.0 / b.x;
    let estimate = a.x * reciprocal;
    let back = rs_pair_times_FLOAT(b, estimate);
    return vec2(estimate, ((rs_hide_FLOAT(a.x - back.x) - back.y) + a.y) * reciprocal);
}

fn rs_pair_value_FLOAT(a: vec2<FLOAT>) -> FLOAT {
    return a.x + a.y;
}
