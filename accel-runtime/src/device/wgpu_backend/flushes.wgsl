// Each `watch_NAME_FLOAT` takes the operands and the result of the operation `NAME`, and notes whether the
// result may be a subnormal that was flushed. All go by bits, and none branches.

fn watch_size_FLOAT(x: FLOAT) -> UINT {
    return (bitcast<UINT>(x) << 1) >> 1;
}

fn watch_is_zero_FLOAT(x: FLOAT) -> bool {
    return watch_size_FLOAT(x) == 0;
}

// Biased, so that |x| < 2^(exponent - BIAS + 1).
fn watch_exponent_FLOAT(x: FLOAT) -> i32 {
    return i32(watch_size_FLOAT(x) >> FRACTION);
}

// Neither zero, infinite nor NaN.
fn watch_is_ordinary_FLOAT(x: FLOAT) -> bool {
    return !watch_is_zero_FLOAT(x) & (watch_exponent_FLOAT(x) <= 2 * BIAS);
}

// Below 2^-this, a result is zero in Rust too.
const watch_DEPTH_FLOAT = BIAS + FRACTION + 1;

fn watch_operand_FLOAT(x: FLOAT) {
    watch_flushed |= watch_size_FLOAT(x) - 1 < (1 << FRACTION) - 1;
}

fn watch_add_FLOAT(a: FLOAT, b: FLOAT, result: FLOAT) {
    watch_flushed |= watch_is_zero_FLOAT(result) & (watch_size_FLOAT(a) != watch_size_FLOAT(b));
}

// Whether a product may lie between 2^-DEPTH and 2^top.
fn watch_is_small_product_FLOAT(a: FLOAT, b: FLOAT, top: i32) -> bool {
    let exponent = watch_exponent_FLOAT(a) + watch_exponent_FLOAT(b) - 2 * BIAS;
    let is_near = (exponent + 2 > -watch_DEPTH_FLOAT) & (exponent < top);
    return is_near & !watch_is_zero_FLOAT(a) & !watch_is_zero_FLOAT(b);
}

fn watch_multiply_FLOAT(a: FLOAT, b: FLOAT, result: FLOAT) {
    watch_flushed |= watch_is_zero_FLOAT(result) & watch_is_small_product_FLOAT(a, b, 0);
}

// The product's last digits may be all that is left of it. If it is not fused, it may be flushed whole.
fn watch_mul_add_FLOAT(a: FLOAT, b: FLOAT, c: FLOAT, result: FLOAT) {
    let is_small = watch_exponent_FLOAT(result) <= FRACTION + 2;
    watch_flushed |= is_small & watch_is_small_product_FLOAT(a, b, 2 * FRACTION + 2 - BIAS);
}

fn watch_fused_FLOAT(a: FLOAT, b: FLOAT, c: FLOAT, result: FLOAT) {
    watch_mul_add_FLOAT(a, b, c, result);
}

fn watch_mul_add_loaded_FLOAT(a: FLOAT, b: FLOAT, c: FLOAT, result: FLOAT) {
    watch_mul_add_FLOAT(a, b, c, result);
}

fn watch_divide_FLOAT(a: FLOAT, b: FLOAT, result: FLOAT) {
    let is_near = watch_exponent_FLOAT(a) - watch_exponent_FLOAT(b) + 1 > -watch_DEPTH_FLOAT;
    let is_ordinary = watch_is_ordinary_FLOAT(a) & watch_is_ordinary_FLOAT(b);
    watch_flushed |= watch_is_zero_FLOAT(result) & is_ordinary & is_near;
}

fn watch_atan2_FLOAT(y: FLOAT, x: FLOAT, result: FLOAT) {
    watch_divide_FLOAT(y, x, result);
}

fn watch_to_f32_FLOAT(x: FLOAT, result: f32) {
    let is_near = watch_exponent_FLOAT(x) - BIAS + 1 > -watch_DEPTH_f32;
    watch_flushed |= watch_is_zero_f32(result) & !watch_is_zero_FLOAT(x) & is_near;
}

fn watch_exp2_FLOAT(x: FLOAT, result: FLOAT) {
    watch_flushed |= watch_is_zero_FLOAT(result) & (x > -watch_DEPTH_FLOAT);
}

fn watch_exp_FLOAT(x: FLOAT, result: FLOAT) {
    watch_flushed |= watch_is_zero_FLOAT(result) & (x > -0.6932 * watch_DEPTH_FLOAT);
}

// Whether |x|^|y| and its reciprocal may both be above 2^-DEPTH. The bits of x give its logarithm roughly.
fn watch_is_moderate_power_FLOAT(x: FLOAT, y: FLOAT) -> bool {
    let size = watch_size_FLOAT(x);
    let steps = max(size, BIAS << FRACTION) - min(size, BIAS << FRACTION);
    let rough = FLOAT(steps) * (1.0 / (1 << FRACTION));
    return watch_is_ordinary_FLOAT(x) & (abs(y) * max(0.72 * rough, rough - 0.09) < watch_DEPTH_FLOAT);
}

fn watch_powf_FLOAT(x: FLOAT, y: FLOAT, result: FLOAT) {
    watch_flushed |= watch_is_zero_FLOAT(result) & watch_is_moderate_power_FLOAT(x, y);
}

// A negative power is the reciprocal of a positive one.
fn watch_powi_FLOAT(x: FLOAT, n: i32, result: FLOAT) {
    let is_lost = watch_is_zero_FLOAT(result) | (!watch_is_ordinary_FLOAT(result) & (n < 0));
    watch_flushed |= is_lost & watch_is_moderate_power_FLOAT(x, FLOAT(n));
}
